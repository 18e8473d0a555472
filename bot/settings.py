"""The operator's settings, from the environment or a `.env` file."""

import json
import os
import re
import secrets
import ssl
from base64 import b64encode
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Protocol, get_args, get_origin, get_type_hints
from urllib.parse import urlsplit

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from dotenv import dotenv_values
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    TypeAdapter,
    ValidationError,
)

_UNPREFIXED = {"redis_url": "REDIS_URL", "port": "PORT"}


class SettingsError(Exception):
    """The settings are invalid. The message names every missing or bad variable, and never a value."""


def _handle(name: str) -> str:
    handle = name.strip().removeprefix("@").removesuffix("[bot]")
    if not re.fullmatch(r"\w[\w-]*", handle, re.ASCII):
        raise ValueError("must be a GitHub handle, such as mxnet-bot")
    return handle


def _is_url(url: str, *schemes: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in schemes and bool(parts.hostname) and parts.port != 0
    except ValueError:  # the error's text would quote a part of the URL, which may be a password
        return False


def _base_url(url: str) -> str:
    if not _is_url(url, "http", "https") or re.search(r"[\s?#]", url):
        raise ValueError("must be an http:// or https:// URL with no query")
    if "@" in urlsplit(url).netloc:
        raise ValueError("must not hold a user name or password")
    return url.rstrip("/")


def _public_url(url: str) -> str:
    path = urlsplit(url).path
    if path.endswith("/webhook"):
        raise ValueError("must be the bot's own address, without /webhook")
    if not re.fullmatch(r"(/[\w~%-][\w.~%-]*)*", path, re.ASCII):  # it goes into cookies and Markdown links
        raise ValueError("must have a plain path, such as /runci, or none")
    return url


def _client_id(text: str) -> str:
    if text.isdecimal() or not re.fullmatch(r"[\w.-]+", text, re.ASCII):
        raise ValueError("must be the Client ID on the App's page, such as Iv23liAbCd, and not the App ID")
    return text


def _redis_url(secret: SecretStr) -> SecretStr:
    url = secret.get_secret_value()
    if not (url.startswith("unix:///") or (url.startswith("redis") and _is_url(url, "redis", "rediss"))):
        raise ValueError("must be a redis://, rediss:// or unix:// URL, with any password percent-encoded")
    return secret


def _header_safe(secret: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[!-~]+", secret.get_secret_value()):
        raise ValueError("must be one word of ASCII letters, digits and punctuation")
    return secret


@cache
def load_app_key(pem: str) -> PrivateKeyTypes:
    """Parse the App's key, once: checking an RSA key takes far longer than signing with it."""
    return load_pem_private_key(pem.encode(), password=None)


def _private_key(secret: SecretStr) -> SecretStr:
    pem = secret.get_secret_value().replace("\\r", "").replace("\\n", "\n")
    try:
        load_app_key(pem)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        raise ValueError("must be the App's private key in PEM form (for a path, use RUNCI_APP_KEY_FILE)") from None
    return SecretStr(pem)


def certificates(path: Path) -> Path:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(path.expanduser())
    except ssl.SSLError:
        raise ValueError("must hold certificates in PEM form, each from -----BEGIN CERTIFICATE-----") from None
    except OSError as error:
        raise ValueError(f"can't be read: {error.strerror}") from None
    return path.expanduser()


def _lower(value: object) -> object:
    return value.lower() if isinstance(value, str) else value


def _slug(slug: str) -> str:
    if not re.fullmatch(r"\w[\w-]*", slug, re.ASCII):
        raise ValueError("must be the organization's slug, as in its address: buildkite.com/<slug>")
    return slug


def _comma_separated(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _repository_globs(globs: tuple[str, ...]) -> tuple[str, ...]:
    if not globs or not all(re.fullmatch(r"\*|[\w.*?!\[\]-]+/[\w.*?!\[\]-]+", glob) for glob in globs):
        raise ValueError("must be comma-separated owner/name globs, such as acme/*")
    return globs


def _logins(logins: tuple[str, ...]) -> tuple[str, ...]:
    if not all(re.fullmatch(r"@?\w[\w-]*", login, re.ASCII) for login in logins):
        raise ValueError("must be comma-separated names of users or organizations, such as acme,globex")
    return tuple(login.removeprefix("@").lower() for login in logins)


def _excerpts(value: object) -> object:
    """Normalize `auto`, or any spelling of a boolean, to "auto", "on" or "off"."""
    try:
        return "auto" if _lower(value) == "auto" else "on" if TypeAdapter(bool).validate_python(value) else "off"
    except ValidationError:
        raise ValueError("must be auto, on or off") from None


Excerpts = Annotated[Literal["auto", "on", "off"], BeforeValidator(_excerpts)]
BaseUrl = Annotated[str, AfterValidator(_base_url)]
RepoGlobs = Annotated[tuple[str, ...], BeforeValidator(_comma_separated), AfterValidator(_repository_globs)]
ServerName = Annotated[str, AfterValidator(str.lower)]
_STRICT = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)


def site_of(api_url: str) -> str:
    """Return the address of the GitHub web site that belongs to this API URL."""
    return api_url.removesuffix("/api/v3") if api_url.endswith("/api/v3") else api_url.replace("://api.", "://", 1)


def is_among(repo: str, globs: Iterable[str]) -> bool:
    return any(fnmatchcase(repo.lower(), glob.lower()) for glob in globs)


class Server(Protocol):
    """The settings that every kind of CI server has."""

    @property
    def url(self) -> str: ...
    @property
    def repos(self) -> tuple[str, ...]: ...
    @property
    def excerpts(self) -> Excerpts: ...
    @property
    def authorization(self) -> str:
        """The value of the `Authorization` header."""


class JenkinsServer(BaseModel):
    model_config = _STRICT

    url: BaseUrl
    user: str
    token: SecretStr
    repos: RepoGlobs
    excerpts: Excerpts = "auto"

    @property
    def authorization(self) -> str:
        return "Basic " + b64encode(f"{self.user}:{self.token.get_secret_value()}".encode()).decode()


class BuildkiteServer(BaseModel):
    model_config = _STRICT

    org: Annotated[str, AfterValidator(_slug)]
    token: Annotated[SecretStr, AfterValidator(_header_safe)]
    repos: RepoGlobs
    excerpts: Excerpts = "auto"
    url: Annotated[BaseUrl, AfterValidator(lambda url: url.removesuffix("/v2"))] = "https://api.buildkite.com"

    @property
    def authorization(self) -> str:
        return f"Bearer {self.token.get_secret_value()}"


class AzureServer(BaseModel):
    model_config = _STRICT

    url: BaseUrl  # ends in /ORGANIZATION/PROJECT
    token: SecretStr
    repos: RepoGlobs
    excerpts: Excerpts = "auto"

    @property
    def authorization(self) -> str:
        return "Basic " + b64encode(f":{self.token.get_secret_value()}".encode()).decode()


class Settings(BaseModel):
    """The operator's settings. The constructor takes only its arguments; `load_settings` reads the environment."""

    model_config = _STRICT

    name: Annotated[str, AfterValidator(_handle)]
    webhook_secret: SecretStr = Field(min_length=1)
    old_webhook_secret: SecretStr | None = None  # also accepted, while the secret is being replaced
    owners: Annotated[tuple[str, ...], BeforeValidator(_comma_separated), AfterValidator(_logins)] = ()
    github_token: Annotated[SecretStr, AfterValidator(_header_safe)] | None = None
    app_id: int | None = Field(default=None, gt=0)
    app_key: Annotated[SecretStr, AfterValidator(_private_key)] | None = None
    app_client_id: Annotated[str, AfterValidator(_client_id)] | None = None
    app_client_secret: Annotated[SecretStr, AfterValidator(_header_safe)] | None = None
    public_url: Annotated[BaseUrl, AfterValidator(_public_url)] | None = None
    github_url: BaseUrl = "https://api.github.com"
    redis_url: Annotated[SecretStr, AfterValidator(_redis_url)] | None = None
    port: int = Field(default=8000, ge=1, le=65535)
    host: str = "127.0.0.1"
    data_dir: Path = Path("runci-data")
    workers: int = Field(default=4, ge=1, le=256)
    poll_seconds: float = Field(default=30, gt=0, le=86400)
    write_limits: bool = True
    admin_token: SecretStr | None = None
    read_only: RepoGlobs = ()
    ca_file: Annotated[Path, AfterValidator(certificates)] | None = None
    log_level: Annotated[Literal["debug", "info", "warning"], BeforeValidator(_lower)] = "info"
    # Each dict is a kind of CI server, and is read from RUNCI_<KIND>__<SERVER>__<FIELD>.
    jenkins: dict[ServerName, JenkinsServer] = {}
    buildkite: dict[ServerName, BuildkiteServer] = {}
    azure: dict[ServerName, AzureServer] = {}

    def servers(self, kind: str) -> Mapping[str, Server]:
        return getattr(self, kind) if kind else {}

    def serves(self, repo: str) -> bool:
        return not self.owners or repo.partition("/")[0].lower() in self.owners

    def is_read_only(self, repo: str) -> bool:
        return bool(repo) and is_among(repo, self.read_only)

    def page_of(self, repo: str, number: int, is_private: bool) -> str:
        """Return the address of a pull request's page; empty if its readers couldn't open it."""
        can_open = self.has_sign_in if is_private else bool(self.public_url)
        return f"{self.public_url}/r/{repo}/pull/{number}" if can_open else ""

    @property
    def github_site(self) -> str:
        return site_of(self.github_url)

    @property
    def has_sign_in(self) -> bool:
        return bool(self.public_url and self.app_id and self.app_client_id and self.app_client_secret)

    @property
    def catch_up_seconds(self) -> float:
        return 4 * self.poll_seconds


SERVER_KINDS: dict[str, type[BaseModel]] = {
    kind: get_args(field.annotation)[1]
    for kind, field in Settings.model_fields.items()
    if get_origin(field.annotation) is dict
}


def server_prefix(kind: str, server: str) -> str:
    """Return the prefix of a server's variables, such as RUNCI_JENKINS__MAIN__."""
    return _variable(f"{kind}__{server}__")


def load_settings() -> Settings:
    problems: dict[str, str] = {}
    return _settings(_variables(problems), problems)


def load_preview_settings() -> Settings:
    """Load read-only settings for a command that needs only a token, but also uses any CI servers that are set."""
    problems: dict[str, str] = {}
    variables = _variables(problems)
    _require_own_dotenv()
    token = variables.get("RUNCI_GITHUB_TOKEN") or variables.get("GITHUB_TOKEN")
    if not token and "RUNCI_GITHUB_TOKEN" not in problems:
        raise SettingsError(
            "Set GITHUB_TOKEN to a token that can read the repository. With GitHub's own command line:\n"
            "  export GITHUB_TOKEN=$(gh auth token)"
        )
    wanted = ("RUNCI_NAME", "RUNCI_GITHUB_URL", "RUNCI_CA_FILE", "RUNCI_LOG_LEVEL", *map(_variable, SERVER_KINDS))
    kept = {name: value for name, value in variables.items() if name.startswith(wanted)}
    fixed = {"RUNCI_GITHUB_TOKEN": token or "", "RUNCI_WEBHOOK_SECRET": secrets.token_hex(), "RUNCI_READ_ONLY": "*"}
    problems = {name: problem for name, problem in problems.items() if name.startswith((*wanted, "RUNCI_GITHUB_TOKEN"))}
    return _settings({"RUNCI_NAME": "bot", "RUNCI_LOG_LEVEL": "warning"} | kept | fixed, problems)


def _require_own_dotenv() -> None:
    """Refuse a `.env` that has runci's settings, unless only its owner has access to it.

    `runci try` may be run in a checkout of someone's pull request, whose `.env` could say where the token goes.
    """
    if any(name.upper().startswith("RUNCI_") for name in _dotenv()) and Path(".env").stat().st_mode & 0o077:
        raise SettingsError(
            "The .env here has settings for runci, and may have come with a checkout, so I send your token nowhere.\n"
            "Run this in another folder or, if the file is your own: chmod 600 .env"
        )


def _settings(variables: Mapping[str, str], problems: dict[str, str]) -> Settings:
    values: dict[str, Any] = {
        field: variables[_variable(field)] for field in Settings.model_fields if _variable(field) in variables
    }
    values |= {kind: _servers(kind, variables, problems) for kind in SERVER_KINDS}
    if "data_dir" in values:  # no shell has expanded a ~ in .env
        values["data_dir"] = os.path.expanduser(values["data_dir"])
    given = {*variables, *problems}
    problems |= _credential_problems(given) | _client_problems(given) | _misspelt(variables)
    try:
        settings = Settings(**values)
    except ValidationError as error:
        for mistake in error.errors():
            problems.setdefault(_variable("__".join(map(str, mistake["loc"]))), _explain(mistake))
        raise _failure(problems) from None
    if problems:
        raise _failure(problems)
    return settings


def _misspelt(names: Iterable[str]) -> dict[str, str]:
    """Return a problem for each variable that differs from a setting only in its underscores.

    Ignoring RUNCI_READONLY would make the bot go live. Other unknown names may belong to another program.
    """
    known = {name.replace("_", ""): name for name in map(_variable, Settings.model_fields) if name.startswith("RUNCI_")}
    meant = {name: known.get(name.replace("_", ""), name) for name in names}
    return {name: f"is not a setting; did you mean {right}?" for name, right in meant.items() if right != name}


def _variable(field: str) -> str:
    return _UNPREFIXED.get(field, f"RUNCI_{field.upper()}")


def _variables(problems: dict[str, str]) -> dict[str, str]:
    """Return every variable that is set, with secrets' files read. The environment wins over `.env`."""
    variables: dict[str, str] = {}
    for source in (_dotenv(), os.environ):
        layer = {name.upper(): value.strip() for name, value in source.items() if value and value.strip()}
        for name in filter(_is_secret, [name.removesuffix("_FILE") for name in layer if name.endswith("_FILE")]):
            if name in layer:
                problems[name] = f"and {name}_FILE are both set; keep one"
        # A secret in a later layer replaces both NAME and NAME_FILE of an earlier layer.
        variables = {name: value for name, value in variables.items() if name.removesuffix("_FILE") not in layer}
        variables |= layer
    for file_variable in [name for name in variables if name.endswith("_FILE")]:
        name = file_variable.removesuffix("_FILE")
        if _is_secret(name):
            try:
                variables[name] = _read_secret(variables.pop(file_variable))
            except ValueError as error:
                problems[name] = f"can't be read from {file_variable}: {error}"
    return variables


def _is_secret(name: str) -> bool:
    patterns = list(map(_variable, _secret_fields(Settings)))
    patterns += [
        _variable(f"{kind}__*__{field}") for kind, model in SERVER_KINDS.items() for field in _secret_fields(model)
    ]
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _secret_fields(model: type[BaseModel]) -> list[str]:
    hints = get_type_hints(model).items()
    return [name for name, hint in hints if SecretStr in (hint, *get_args(hint))]


def _dotenv() -> Mapping[str, str | None]:
    path = Path(".env")
    try:
        if not path.is_file():
            return {}
        encoding = json.detect_encoding(path.read_bytes())  # by its BOM: PowerShell writes UTF-16
        return dotenv_values(path, encoding=encoding)
    except OSError as error:
        raise SettingsError(f".env can't be read: {error.strerror}") from None
    except UnicodeError:
        raise SettingsError(".env is not UTF-8; save it as UTF-8") from None


def _read_secret(path: str) -> str:
    # No message quotes the path: it may be the secret itself, put in the wrong variable.
    try:
        data = Path(os.path.expanduser(path)).read_bytes()
        secret = data.decode(json.detect_encoding(data)).strip()
    except OSError as error:
        raise ValueError(error.strerror) from None
    except UnicodeError:
        raise ValueError("the file is not text") from None
    if not secret:
        raise ValueError("the file is empty")
    return secret


def _servers(kind: str, variables: Mapping[str, str], problems: dict[str, str]) -> dict[str, dict[str, str]]:
    prefix, fields = _variable(kind), SERVER_KINDS[kind].model_fields
    *first, last = (f"__{name.upper()}" for name, field in fields.items() if field.is_required())
    servers: dict[str, dict[str, str]] = {}
    for name, value in variables.items():
        if match := re.fullmatch(rf"{prefix}__([\w-]+)__({'|'.join(fields).upper()})", name):
            servers.setdefault(match[1], {})[match[2].lower()] = value
        elif name.startswith(f"{prefix}_"):
            problems[name] = f"is not a setting; use {prefix}__<SERVER>{', '.join(first)} and {last}"
    return servers


def _credential_problems(given: set[str]) -> dict[str, str]:
    app = {"RUNCI_APP_ID", "RUNCI_APP_KEY"}
    if "RUNCI_GITHUB_TOKEN" in given:
        others = " and ".join(sorted(app & given))
        return {"RUNCI_GITHUB_TOKEN": f"is set beside {others}; use a token or an App, not both"} if others else {}
    if not app & given:
        return {"RUNCI_GITHUB_TOKEN": "is not set; set it, or RUNCI_APP_ID with RUNCI_APP_KEY"}
    return dict.fromkeys(app - given, "is not set; an App needs both its id and its key")


def _client_problems(given: set[str]) -> dict[str, str]:
    """Check the sign-in's pair. It needs no RUNCI_PUBLIC_URL, since `runci setup` saves it either way."""
    client = {"RUNCI_APP_CLIENT_ID", "RUNCI_APP_CLIENT_SECRET"}
    if not client & given:
        return {}
    if "RUNCI_GITHUB_TOKEN" in given and "RUNCI_APP_ID" not in given:
        return dict.fromkeys(sorted(client & given), "is set, but signing in needs an App and not a token; unset it")
    return dict.fromkeys(client - given, "is not set; signing in needs both the App's client id and its client secret")


def _explain(mistake: Mapping[str, Any]) -> str:
    if mistake["type"] == "missing":
        return "is not set"
    if mistake["type"] == "value_error":
        return str(mistake["ctx"]["error"])
    if mistake["type"] == "bool_parsing":
        return "must be on or off"
    return str(mistake["msg"]).replace("Input should", "must").partition(", unable")[0]


def _failure(problems: Mapping[str, str]) -> SettingsError:
    lines = [f"  {name} {problem}" for name, problem in problems.items()]
    return SettingsError("\n".join(["Fix these settings, in the environment or in .env:", *lines]))
