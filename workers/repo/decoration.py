"""Bring a visit to the pull requests whose decoration has had to wait, as spare quota allows.

On timers of their own, hundreds of them would keep reading GitHub only to find that they must wait again.
"""

from bot.store.queue import inbox, lagging
from workers.reader import Reader
from workers.repo.open_pulls import BATCH_SECONDS, CALLS_A_VISIT, VISITS_A_BATCH
from workers.visit import Visit


def wake_lagging(visit: Visit, reader: Reader) -> None:
    now, runtime = visit.now(), visit.runtime
    if not (waiting := lagging.first(runtime.redis, reader.api.repo.id, VISITS_A_BATCH)):
        return
    woken_at = visit.state.repo.lagging_woken_at
    if not woken_at <= now < woken_at + BATCH_SECONDS:
        room = max(0, min(VISITS_A_BATCH, reader.api.quota.limits.spare_calls(now) / CALLS_A_VISIT))
        due = [subject for subject, until in waiting if visit.now.from_host(until) <= now + 1][: int(room)]
        for nth, subject in enumerate(due):
            inbox.wake(runtime.queue, subject, now + nth * BATCH_SECONDS / VISITS_A_BATCH, runtime.clock)
        visit.state = visit.state.with_repo(lagging_woken_at=(woken_at := now))
    visit.wake(max(woken_at + BATCH_SECONDS, visit.now.from_host(waiting[0][1])))
