"""Run every check, and print what each finds."""

from collections import Counter
from collections.abc import Iterable, Iterator

import click

from bot.cli.doctor.access import check_access
from bot.cli.doctor.owner import check_owner
from bot.cli.doctor.repository import check_repository
from bot.cli.doctor.store import check_findings, check_redis
from bot.core.model.systems import TRAITS, Traits
from bot.services.checkup import Checkup, Checkups, attempt, fail, ok, warn
from bot.services.ci.drivers import SERVER_CHECKS
from bot.services.github.app.inspector import Inspector
from bot.services.github.client import Client
from bot.services.health import probe_failed
from bot.settings import Settings, SettingsError, load_settings, server_prefix
from bot.store.health.probes import ProbeFailure

_COLOURS = {"ok": "green", "warn": "yellow", "FAIL": "red"}


def report(repo: str | None) -> bool:
    """Print every check's result, and return whether none failed."""
    levels: Counter[str] = Counter()
    said: set[str] = set()
    for title, checkups in _sections(repo, said):
        click.secho(title, bold=True)
        for checkup in checkups:
            levels[checkup.level] += 1
            said.add(checkup.text)
            click.echo(f"  {click.style(checkup.level.ljust(4), _COLOURS[checkup.level])}  {checkup.text}")
            if checkup.fix:
                click.echo(f"        Fix: {checkup.fix}")
    click.echo(f"\nPassed: {levels['ok']}. Warnings: {levels['warn']}. Failed: {levels['FAIL']}.")
    return not levels["FAIL"]


def _sections(repo: str | None, said: set[str]) -> Iterator[tuple[str, Iterable[Checkup]]]:
    """Yield each section's title and results. The caller adds what it prints to `said`."""
    try:
        settings = load_settings()
    except SettingsError as error:
        problems = [line.strip() for line in str(error).splitlines()[1:]] or [str(error)]
        fix = "Correct it in the environment or in .env, or run `runci setup`. The other checks need the settings."
        yield "Settings", [fail(problem, fix) for problem in problems]
        return
    github = Inspector(Client(settings))
    yield "Settings", _check_settings(settings)
    yield "Redis and workers", check_redis(settings)
    yield "GitHub", attempt("the credentials", check_access(settings, github))
    for kind, check in SERVER_CHECKS.items():
        if found := [check(settings, name) for name in settings.servers(kind)]:
            checkups = [probe_failed(each) if isinstance(each, ProbeFailure) else each for each in found]
            yield TRAITS[kind].name, [*checkups, *_excerpts(settings, TRAITS[kind])]
    if repo and "/" in repo:
        yield repo, attempt("the repository", check_repository(settings, github, repo))
    elif repo:
        yield repo, attempt("the owner", check_owner(settings, github, repo))
    if findings := [checkup for checkup in check_findings(settings) if checkup.text not in said]:
        yield "What the workers have found", findings


def _check_settings(settings: Settings) -> Checkups:
    yield ok(f"The bot answers to @{settings.name}")
    if settings.old_webhook_secret:
        yield warn("The old webhook secret still works", "Unset RUNCI_OLD_WEBHOOK_SECRET once GitHub has the new one.")


def _excerpts(settings: Settings, traits: Traits) -> Checkups:
    for name, server in settings.servers(traits.server_kind).items():
        where = {
            "on": "in every repository, public ones included",
            "off": "nowhere",
            "auto": "only in repositories that aren't public" + ", and from public builds" * traits.tells_visibility,
        }[server.excerpts]
        variable = f"{server_prefix(traits.server_kind, name)}EXCERPTS={server.excerpts}"
        yield ok(f"Replies show log lines and test names from the server {name} {where} ({variable})")
