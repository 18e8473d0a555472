"""`runci dead`: list and retry the events that kept failing and were set aside."""

import click
from redis import Redis

from bot.core.text import date_and_time, shortened
from bot.store.clock import system_time
from bot.store.queue import dead_letters
from bot.store.queue.scheduler import open_queue


def show(redis: Redis) -> None:
    entries = dead_letters.read_all(redis)
    for entry in entries:
        event = entry.event
        what: str = "an event that can't be read" if entry.stored else event.kind
        if event.comment:
            what = f"{event.comment.author}: {shortened(event.comment.body, 80)!r}"
        when = date_and_time(entry.at)
        click.echo(f"{entry.id}\n  {when}  {event.repo.name}#{event.number}  {what}\n  {entry.reason}")
    if entries:
        click.echo("Retry with `runci dead retry ID` or `runci dead retry --all`.")
    if (unreadable := dead_letters.count(redis) - len(entries)) > 0:
        click.echo(f"{unreadable} more can't be read by this release.")
    elif not entries:
        click.echo("Nothing was set aside.")


def retry(redis: Redis, ids: tuple[str, ...], everything: bool) -> None:
    entries = {entry.id: entry for entry in dead_letters.read_all(redis)}
    if bool(ids) == everything:
        raise click.UsageError("Give either ids from `runci dead`, or --all.")
    if unknown := [name for name in ids if name not in entries]:
        raise click.ClickException(f"Nothing was set aside as {', '.join(unknown)}. `runci dead` lists the ids.")
    for name in ids or entries:
        queued = dead_letters.retry(open_queue(redis), entries[name], system_time())
        click.echo(f"{name}: {'queued again' if queued else 'kept, as the inbox of its pull request is full'}")
