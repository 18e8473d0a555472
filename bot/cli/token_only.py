"""What `runci try` and `runci report` share. Both need only a token."""

from urllib.parse import urlsplit

import click

from bot.logging_setup import configure_logs
from bot.services.errors import Refused, ServiceError
from bot.settings import Settings, SettingsError, load_preview_settings

# A repository's name or the start of its URL.
REPO = r"(?:https?://(?P<host>[^/\s]+)/)?(?P<repo>[\w-]+/(?!\.+(?:[#/]|$))[\w.-]+?)"


def settings_for(host: str | None, noun: str) -> Settings:
    """Load the settings. Reject a URL on another host, since the token must never go to a pasted address."""
    try:
        settings = load_preview_settings()
    except SettingsError as error:
        raise click.ClickException(str(error)) from None
    own = urlsplit(settings.github_url).netloc.lower().removeprefix("api.")
    if host and host.lower().removeprefix("www.") != own:
        raise click.ClickException(
            f"That {noun} is on {host}, and I am set to read {own}. "
            "For Enterprise Server, set RUNCI_GITHUB_URL to https://HOST/api/v3."
        )
    configure_logs(settings)
    return settings


def advice(error: Exception, noun: str, name: str, settings: Settings) -> click.ClickException:
    if isinstance(error, Refused) and error.status == 404:
        return click.ClickException(f"There is no {noun} {name}, or the token can't read it at {settings.github_url}.")
    if isinstance(error, ServiceError) and error.status == 401:
        return click.ClickException(f"{settings.github_url} rejects the token: {error}")
    return click.ClickException(f"Couldn't read {name} from {settings.github_url}: {error}")
