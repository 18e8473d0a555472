"""The `runci` command. Each subcommand imports what it needs, so that no process loads libraries it won't use."""

import importlib
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import click

if TYPE_CHECKING:
    from bot.settings import Settings


class _Group(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Wrap each command's first sentence, where click would cut it at the edge of the terminal."""
        with formatter.section("Commands"):
            formatter.write_dl(
                [(name, command.get_short_help_str(200)) for name, command in sorted(self.commands.items())]
            )


@click.group(cls=_Group)
@click.version_option(package_name="runci", prog_name="runci")
def main() -> None:
    """A chat-bot that runs and follows pull-request CI."""


@main.command()
def serve() -> None:
    """Run the webhook server and the workers.

    Without REDIS_URL this also runs a private Redis server in RUNCI_DATA_DIR.
    """
    settings = _start_service()
    from bot.cli.serve.supervisor import supervise

    supervise(settings)


@main.command()
def web() -> None:
    """Run only the webhook server, on REDIS_URL."""
    settings = _start_service()
    _require_redis_url(settings)
    from bot.cli.serve.web_server import serve_web

    serve_web(settings)


@main.command()
def worker() -> None:
    """Run only one worker, on REDIS_URL."""
    settings = _start_service()
    _require_redis_url(settings)
    # Imported by name, because `bot` never imports `workers`.
    importlib.import_module("workers.process").main(settings)


@main.command()
def demo() -> None:
    """Try the bot against a stand-in GitHub, with no account or network."""
    from bot.cli.demo.play import play

    play()


@main.command("try")
@click.argument("pull", metavar="OWNER/REPO#N")
@click.argument("comment", nargs=-1, metavar="[COMMENT]")
@click.option(
    "--config", type=click.File("rb"), metavar="FILE", help="Use this in place of the repository's runci.yml."
)
@click.option("--as", "asker", metavar="LOGIN", help="Who writes the comment, if not the pull request's author.")
def try_(pull: str, comment: tuple[str, ...], config: BinaryIO | None, asker: str | None) -> None:
    """Show what the bot would do on a pull request, writing nothing.

    It needs only a token that can read the repository, in GITHUB_TOKEN or RUNCI_GITHUB_TOKEN. The pull request's URL
    works too. COMMENT is a command to try, such as "@bot run ci [lint]".
    """
    from bot.cli.try_pull import run

    run(pull, " ".join(comment) or None, config, asker)


@main.command()
@click.argument("repo", metavar="OWNER/REPO")
@click.option("--days", type=click.IntRange(1, 90), default=14, show_default=True, help="How far back to look.")
@click.option("--json", "as_json", is_flag=True, help="Print everything that was found, as JSON.")
def report(repo: str, days: int, as_json: bool) -> None:
    """List a repository's flaky tests and jobs with what they cost, writing nothing.

    It reads the re-runs on GitHub Actions, and needs only a token that can read the repository, in GITHUB_TOKEN or
    RUNCI_GITHUB_TOKEN.
    """
    from bot.cli.flake_report import run

    run(repo, days, as_json)


@main.command()
@click.option("--name", metavar="HANDLE", help="The handle that people will mention, such as mxnet-bot.")
@click.option("--url", metavar="URL", help="The address at which GitHub can reach the bot.")
@click.option("--org", metavar="ORG", help="The organization that will own the App, if not your own account.")
@click.option(
    "--github-url",
    metavar="URL",
    envvar="RUNCI_GITHUB_URL",
    show_envvar=True,
    help="For Enterprise Server: https://HOST/api/v3.",
)
@click.option("--no-browser", is_flag=True, help="Use a browser on another machine, as is done over SSH.")
def setup(name: str | None, url: str | None, org: str | None, github_url: str | None, no_browser: bool) -> None:
    """Create the GitHub App, and write .env and its key here."""
    from bot.cli.setup.flow import set_up

    set_up(name, url, org, github_url, use_browser=not no_browser)


@main.command()
@click.argument("repo", metavar="[OWNER | OWNER/REPO]", required=False)
def doctor(repo: str | None) -> None:
    """Check the deployment, and an owner's repositories or one repository if you name it."""
    from bot.cli.doctor.report import report

    if repo is not None and not re.fullmatch(r"[\w-]+(?:/(?!\.+$)[\w.-]+)?", repo, re.ASCII):
        raise click.UsageError("Name an OWNER or an OWNER/REPO, such as acme or acme/widget.")
    sys.exit(0 if report(repo) else 1)


@main.command()
def health() -> None:
    """Exit with 0 if Redis answers and a worker is alive."""
    from bot.cli.health import check
    from bot.cli.redis_client import connected

    with connected(_settings()) as redis:
        check(redis)


@main.command()
@click.argument("file", type=click.Path(readable=False, path_type=Path))
def check_config(file: Path) -> None:
    """Check a repository's .github/runci.yml."""
    from bot.cli.check_config import check

    sys.exit(0 if check(file) else 1)


@main.command()
def schema() -> None:
    """Print the JSON Schema of runci.yml, for editors."""
    from bot.cli.check_config import schema_text

    click.echo(schema_text())


@main.group(cls=_Group, invoke_without_command=True)
@click.pass_context
def dead(context: click.Context) -> None:
    """List what kept failing and was set aside."""
    from bot.cli.dead import show
    from bot.cli.redis_client import connected

    if context.invoked_subcommand is None:
        with connected(_settings()) as redis:
            show(redis)


@dead.command()
@click.argument("ids", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Retry everything in the list.")
def retry(ids: tuple[str, ...], everything: bool) -> None:
    """Try again what was set aside."""
    from bot.cli.dead import retry
    from bot.cli.redis_client import connected

    with connected(_settings()) as redis:
        retry(redis, ids, everything)


def _settings() -> "Settings":
    from bot.settings import SettingsError, load_settings

    try:
        return load_settings()
    except SettingsError as error:
        hint = "" if Path(".env").exists() else "\nThere is no .env here. `runci setup` creates the App and writes one."
        raise click.ClickException(f"{error}{hint}") from None


def _start_service() -> "Settings":
    settings = _settings()
    from bot.logging_setup import configure_logs

    configure_logs(settings)
    return settings


def _require_redis_url(settings: "Settings") -> None:
    if settings.redis_url is None:
        raise click.ClickException(
            "REDIS_URL is not set. `runci web` and `runci worker` meet on one Redis; `runci serve` can run its own."
        )
