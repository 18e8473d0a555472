"""Send the failing pull requests a refresh when a quarantine or an incident changes, and their turn to recover."""

from dataclasses import replace

from bot.core.features import fan_out
from bot.core.incidents import recovery
from bot.core.incidents.incident import state_of
from bot.core.model.events import Event
from bot.core.model.failing_pull import FailingPull
from bot.core.model.repo_state import FanOut
from bot.core.triage.failure import digest
from bot.services.github import configs
from bot.store.queue import inbox
from bot.store.records import failing_pulls, incidents, quarantines
from workers.reader import Reader
from workers.repo.open_pulls import BATCH_SECONDS, CALLS_A_VISIT, VISITS_A_BATCH
from workers.visit import Visit

RESEND_SECONDS = 1800  # to a pull request whose visit didn't get as far as its entry


def refresh_those_behind(visit: Visit, reader: Reader) -> None:
    """Refresh them a batch at a time, oldest first. Those that may be falsely green don't wait for spare quota."""
    redis, repo, now, progress = visit.runtime.redis, reader.api.repo, visit.now(), visit.state.repo.fan_out
    held, current = reader.quarantines(), incidents.read(redis, repo.id)
    # With those that have ended, since one may have come and gone between two visits, and given a green meanwhile.
    stored = quarantines.every(redis, repo.id)
    issues = sorted((test, each.issue, each.ended_at, test in held) for test, each in stored.items())
    known = digest(repr((issues, state_of(current)))) if stored or current else ""
    due_at = progress.next_batch_at if known != progress.known else progress.check_at or None
    if due_at is None or 0 < due_at - now <= RESEND_SECONDS:
        visit.wake(due_at)
        return

    def event(number: int, pull: FailingPull) -> Event:
        name = f"refresh-{number}-{pull.revision}-{known}-{now // RESEND_SECONDS:.0f}"
        return Event(name, "refresh", repo, number, now, delivery=name)

    behind = {
        n: pull for n, pull in failing_pulls.read(redis, repo.id).items() if fan_out.is_behind(pull, held, current)
    }
    green = {number for number, pull in behind.items() if fan_out.may_be_falsely_green(pull, held)}
    order = sorted(behind, key=lambda number: (number not in green, behind[number].faults.first_at, number))
    unsent = inbox.unseen(redis, [event(number, behind[number]) for number in order])
    room = min(VISITS_A_BATCH, reader.api.quota.limits.spare_calls(now) / CALLS_A_VISIT)
    batch = [each for nth, each in enumerate(unsent[:VISITS_A_BATCH]) if each.number in green or nth + 1 <= room]
    gap = BATCH_SECONDS / VISITS_A_BATCH
    for nth, each in enumerate(batch):
        visit.runtime.add_event(each, delay=nth * gap)
    check_at = now + (BATCH_SECONDS if unsent[len(batch) :] else RESEND_SECONDS) if behind else 0
    visit.state = visit.state.with_repo(fan_out=FanOut(known, now + len(batch) * gap, check_at))
    visit.wake(check_at or None)


def give_turn(visit: Visit, reader: Reader) -> None:
    """Let the next pull request re-run what an outage failed, if its time has come."""
    redis, repo, now = visit.runtime.redis, reader.api.repo, visit.now()
    current = incidents.read(redis, repo.id)
    numbers = list({number for incident in current if incident.reruns_help for number in incident.pulls})
    pulls = {n: pull for n, pull in failing_pulls.read(redis, repo.id, numbers).items() if pull.faults.to_recover}
    events = [Event(f"recover-{n}-{pull.revision}", "recover", repo, n, now, sha=pull.sha) for n, pull in pulls.items()]
    unasked = {event.number: replace(event, delivery=event.id) for event in inbox.unseen(redis, events)}
    if not (unasked and (an_hour := configs.read_repo_config(reader.api)[0].retries.recover)):
        return
    last_at = min(visit.state.repo.recovered_at, now)
    turn = recovery.next_turn(current, {number: pulls[number] for number in unasked}, an_hour, last_at)
    if turn is None or turn.at > now:
        visit.wake(turn.at if turn else None)
        return
    # Save first: a crash then costs a turn, and can't give two at once.
    visit.save(visit.state.with_repo(recovered_at=now))
    incidents.update(
        redis,
        repo.id,
        lambda known: [replace(each, tried_at=now) if each.id in turn.incidents else each for each in known],
        visit.now.host(),
    )
    visit.runtime.add_event(unasked[turn.number])
    visit.wake(now + 3600 / an_hour)
