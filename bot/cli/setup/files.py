"""Write `.env` and the App's private key in the current folder."""

import json
import os
import re
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import click

ENV = Path(".env")
KEY = Path("runci-app.pem")
_SECRETS = ("RUNCI_WEBHOOK_SECRET", "RUNCI_APP_KEY", "RUNCI_APP_CLIENT_SECRET", "RUNCI_GITHUB_TOKEN")
REPLACED = ("RUNCI_NAME", "RUNCI_APP_ID", "RUNCI_APP_CLIENT_ID", *_SECRETS, *(f"{name}_FILE" for name in _SECRETS))
# A quoted value, such as a key, may span lines.
_ASSIGNMENT = re.compile(r"""^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*("[^"]*"|'[^']*'|\S*).*\n?""", re.MULTILINE)


@dataclass(frozen=True)
class Folder:
    agreed: dict[Path, bytes]  # the existing files that the user agreed to replace, with their contents then
    env: str

    def setting(self, name: str) -> str:
        values = {variable.upper(): value for variable, value in _ASSIGNMENT.findall(self.env)}
        return str(values.get(name, "")).strip("\"'")

    def save(self, variables: dict[str, str], pem: str) -> bool:
        """Write `.env` and the key, and return whether that worked.

        If not, they go to a temporary folder or are printed, since GitHub won't give the credentials again.
        """
        variables = variables | {"RUNCI_APP_KEY_FILE": str(KEY)}
        ours = "".join(f"{name}={_quoted(value)}\n" for name, value in variables.items())
        kept = _ASSIGNMENT.sub(lambda line: "" if line[1].upper() in (*REPLACED, *variables) else line[0], self.env)
        try:
            if _existing() != self.agreed:
                raise OSError(0, "one of them changed while setup was waiting")
            _write(KEY, pem)
            _write(ENV, f"{kept.rstrip()}\n{ours}".lstrip())
        except (OSError, KeyboardInterrupt) as error:
            click.echo(f"Couldn't write {ENV} and {KEY}: {getattr(error, 'strerror', 'interrupted')}.", err=True)
            _rescue(ours, pem)
            return False
        click.echo(f"Wrote {ENV} and {KEY}, which only you can read.")
        return True


def claim_folder() -> Folder:
    """Check that credentials can be saved here, and ask before replacing files. Call this before creating the App."""
    try:
        tempfile.TemporaryFile(dir=".").close()
        existing = _existing()
        data = existing.get(ENV, b"")
        env = data.decode(json.detect_encoding(data))
    except OSError as error:
        raise click.ClickException(f"Can't keep {ENV} and {KEY} in this folder: {error.strerror}.") from None
    except UnicodeError:
        raise click.ClickException(f"{ENV} is not UTF-8; save it as UTF-8.") from None
    questions = {
        ENV: f"{ENV} exists. Replace its handle and GitHub credentials, and keep the rest?",
        KEY: f"{KEY} exists. Replace it?",
    }
    if not all(click.confirm(questions[path]) for path in existing):
        raise click.ClickException("Nothing was changed. To keep these files, run `runci setup` in another folder.")
    return Folder(existing, env)


def _existing() -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in (ENV, KEY) if os.path.lexists(path)}


def _quoted(value: str) -> str:
    return value if re.fullmatch(r"[\w./:-]+", value) else json.dumps(value, ensure_ascii=False)


def _write(path: Path, text: str) -> None:
    """Write the file atomically, with mode 600 from the start."""
    path = path.resolve()
    descriptor, draft = tempfile.mkstemp(dir=path.parent)
    try:
        with open(descriptor, "w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(descriptor)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)


def _rescue(env: str, pem: str) -> None:
    with suppress(OSError):
        fallback = Path(tempfile.mkdtemp(prefix="runci-setup-"))
        _write(fallback / KEY, pem)
        _write(fallback / ENV, env)
        click.echo(f"Both are in {fallback} instead. Move them here before you go on.", err=True)
        return
    click.echo(f"Save these now; there is no other copy.\n\n{ENV}:\n{env}\n{KEY}:\n{pem}", err=True)
