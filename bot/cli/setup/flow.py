"""Ask the user for the App's details, have GitHub create it, and save its credentials."""

import os
import re
import secrets
import sys
from pathlib import Path

import click
from github.GithubApp import GithubApp
from pydantic import SecretStr, TypeAdapter, ValidationError

from bot.cli.setup import browser, files
from bot.services.errors import ServiceError, Unavailable
from bot.services.github.app import registration
from bot.services.http import tls
from bot.settings import BaseUrl, Settings, certificates

GITHUB: str = Settings.model_fields["github_url"].default


def set_up(name: str | None, url: str | None, org: str | None, github_url: str | None, use_browser: bool) -> None:
    folder = files.claim_folder()
    api_url = _url(github_url or folder.setting("RUNCI_GITHUB_URL") or GITHUB, "--github-url")
    if ca_file := os.environ.get("RUNCI_CA_FILE") or folder.setting("RUNCI_CA_FILE"):
        tls.trust(_ca_file(ca_file))
    _require_api(api_url)
    handle = _handle(name) if name else click.prompt("The handle that people will mention", value_proc=_handle)
    public = _public(url) if url else click.prompt("The address at which GitHub can reach the bot", value_proc=_public)
    if org is None and not (name and url):
        question = "The organization that will own the App (none for your own account)"
        org = click.prompt(question, default="", show_default=False, value_proc=_org)
    apps_page = registration.apps_page(api_url, _org(org or ""))
    form = browser.Form(f"{apps_page}/new", handle, public, secrets.token_urlsafe(16), _may_push())
    code = (use_browser and browser.code_by_loopback(form)) or browser.code_by_paste(form)
    app = _convert(api_url, code, apps_page)
    secret = app.webhook_secret or secrets.token_hex(32)
    variables = {"RUNCI_NAME": handle, "RUNCI_WEBHOOK_SECRET": secret, "RUNCI_APP_ID": str(app.id)}
    if app.client_id and app.client_secret:
        variables |= {"RUNCI_APP_CLIENT_ID": app.client_id, "RUNCI_APP_CLIENT_SECRET": app.client_secret}
    saved = folder.save(variables | {"RUNCI_GITHUB_URL": api_url}, app.pem)
    if not app.webhook_secret:
        click.echo(f"GitHub made no webhook secret. Give the App the one in {files.ENV}, at {apps_page}")
    if overriding := [variable for variable in files.REPLACED if os.environ.get(variable)]:
        click.echo(f"Unset {', '.join(overriding)}: the environment wins over {files.ENV}.")
    click.echo(
        "\nNext:\n"
        f"  1. Start the bot, where {public}/webhook leads to it:  runci serve\n"
        f"     It is live at once. To have it write nothing yet, first add RUNCI_READ_ONLY=* to {files.ENV}\n"
        f"  2. Install the App:  {app.html_url}/installations/new\n"
        "  3. Check it all:  runci doctor OWNER/REPO"
    )
    if not (os.environ.get("RUNCI_PUBLIC_URL") or folder.setting("RUNCI_PUBLIC_URL")):
        click.echo(f"\nTo let anyone see a public repository's pages, add RUNCI_PUBLIC_URL={public} to {files.ENV}")
    if not saved:
        raise SystemExit(1)


def _may_push() -> bool:
    """Ask whether to grant Contents: write. With no terminal it isn't asked, so that a script's answers still fit."""
    if not (sys.stdin and sys.stdin.isatty()):
        return False
    click.echo(
        "`update branch` needs Contents: write, which lets the App push to any branch that isn't protected.\n"
        "Without it, that command replies with the git commands."
    )
    try:
        return click.confirm("Grant Contents: write?", default=False)
    except click.Abort as abort:
        if isinstance(abort.__context__, EOFError):
            return False
        raise


def _ca_file(path: str) -> Path:
    try:
        return certificates(Path(path))
    except ValueError as error:
        raise click.ClickException(f"RUNCI_CA_FILE {error}") from None


def _require_api(api_url: str) -> None:
    """Check the API's address before the App is created, or we might be unable to fetch its key."""
    try:
        if registration.is_api(api_url):
            return
        problem = "it doesn't answer as GitHub's REST API does"
    except Unavailable as error:
        problem = str(error)
    raise click.ClickException(f"Can't use {api_url}: {problem}. For Enterprise Server, give https://HOST/api/v3.")


def _convert(api_url: str, code: str, apps_page: str) -> GithubApp:
    while True:
        try:
            return registration.convert(api_url, code)
        except ServiceError as error:
            click.echo(f"Couldn't fetch the App's credentials: {error}.", err=True)
            if not (isinstance(error, Unavailable) and click.confirm("Try again?", default=True)):
                raise click.ClickException(f"Delete the App at {apps_page}, and run `runci setup` again.") from None


def _handle(text: str) -> str:
    try:
        return Settings(name=text, webhook_secret=SecretStr("unused")).name
    except ValidationError:
        raise click.UsageError("The name must be a GitHub handle, such as mxnet-bot.") from None


def _url(text: str, what: str) -> str:
    try:
        return TypeAdapter[str](BaseUrl).validate_python(text.strip())
    except ValidationError as error:
        raise click.UsageError(f"{what} {error.errors()[0]['ctx']['error']}.") from None


def _public(text: str) -> str:
    return _url(text if "://" in text else f"https://{text.strip()}", "The address").removesuffix("/webhook")


def _org(text: str) -> str:
    org = text.strip().removeprefix("@")
    if not re.fullmatch(r"[\w-]*", org, re.ASCII):
        raise click.UsageError("The organization must be its name on GitHub, such as acme.")
    return org
