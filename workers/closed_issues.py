"""Ask GitHub whether the issues of quarantines have been closed. The `issues` webhook is optional, and can be lost."""

from collections.abc import Sequence

from bot.core.model.quarantined_test import Quarantine
from bot.services.errors import Refused, try_each
from bot.services.github import issues
from bot.services.github.api import Api
from bot.store.records import quarantines
from workers.reader import Reader


def end_quarantines(reader: Reader, held: Sequence[Quarantine]) -> None:
    api = reader.api

    def end_if_closed(number: int) -> None:
        closed_at = _closed_at(api, number, min(each.at for each in held if each.issue == number))
        if closed_at and quarantines.end_for_issue(api.redis, api.repo.id, number, closed_at, api.now.host()):
            reader.read.quarantines = None

    try_each(end_if_closed, sorted({quarantine.issue for quarantine in held}))


def _closed_at(api: Api, number: int, since: float) -> float:
    """Return when the issue was last closed, if that may have been after `since`; otherwise 0."""
    try:
        issue = issues.read_issue(api, number)
    except Refused:  # nothing shows that it is still open
        issue = None
    if not (issue and issue.is_open):
        return api.now()
    return issues.last_event_at(api, number, "closed") if issue.updated_at >= since else 0
