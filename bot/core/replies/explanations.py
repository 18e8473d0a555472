"""The part of a comment that says what broke: each cause once, and what to do about it."""

from collections.abc import Iterable, Mapping, Sequence

from bot.core.replies import layout, wording
from bot.core.tasks.task import Explanation
from bot.core.text import counted, first_few, fold, plain
from bot.core.triage.logs.fence import fenced, folded, inline
from bot.core.triage.logs.signature import normalized

MAX_EXPLAINED = 10  # each explanation costs the download of a log
_LINES_A_CAUSE = 3  # a cause's verdict, its key line and its folded log
_STEPS = {
    "change": "push a fix for {}",
    "update": "update your branch to get the fix for {}",
    "base": "update your branch once the base passes {}",
    "elsewhere": "update your branch once {} can pass again",
    "retry": "wait, and I will run {} again",
    "recovery": "wait, and I will run {} again once the outage is over",
    "outage": "once the outage is over, comment {retry}",
    "settings": "ask a maintainer to lift the limit that stops {}",
}

Explained = tuple[str, Explanation]  # a job's title, and why it failed


def paragraphs(jobs: Sequence[Explained], beside: Sequence[str]) -> list[str]:
    """Return a paragraph for each cause, starting with those that a re-run won't cure.

    `beside` is the rest of the comment's text. The causes that don't fit in view beside it are folded.
    """
    causes = sorted(_grouped_by_cause(jobs), key=lambda cause: _sort_key(cause[0][1]))
    room = layout.room_for_text(beside) - 2  # for the next step, and a count of the unexplained
    in_view = len(causes) if len(causes) * _LINES_A_CAUSE <= room else max(1, (room - 1) // _LINES_A_CAUSE)
    rest = [_joined(_verdict(cause), _excerpts(cause)) for cause in causes[in_view:]]
    unfolded, spare = [], room - in_view * _LINES_A_CAUSE - bool(rest)
    for cause in causes[:in_view]:
        # With no key line, the excerpt is all that says what broke, so it stays in view if it fits.
        lines = len(cause[0][1].lines)
        if not _key_lines(cause) and 0 < lines <= spare:
            spare -= lines
            unfolded.append(_joined(_verdict(cause), _excerpts(cause)))
        else:
            unfolded.append(_joined(f"{_verdict(cause)}\n{_key_lines(cause)}".strip(), _log(cause)))
    return [*unfolded, fold(counted(len(rest), "more cause"), _joined(*rest))] if rest else unfolded


def _verdict(cause: Sequence[Explained]) -> str:
    titles, first = first_few([plain(title) for title, _ in cause], wording.FEW), cause[0][1]
    return f"**{titles}: {first.verdict}.** {first.evidence}"


def _by_key_line(cause: Sequence[Explained]) -> list[Explained]:
    """Return one job for each distinct key line: a test can fail in one way on Linux and in another on Windows."""
    return list({normalized(failure.telling): (title, failure) for title, failure in reversed(cause)}.values())[::-1]


def _key_lines(cause: Sequence[Explained]) -> str:
    lines = [inline(failure.telling) for _, failure in _by_key_line(cause) if failure.telling]
    return f"> {first_few(lines, 2, ' · ')}" if lines else ""


def _excerpts(cause: Sequence[Explained]) -> str:
    with_log = [(title, failure) for title, failure in _by_key_line(cause) if failure.lines]
    return _joined(
        *(_joined(f"{plain(title)}:" if with_log[1:] else "", fenced(failure.lines)) for title, failure in with_log)
    )


def _log(cause: Sequence[Explained]) -> str:
    if _by_key_line(cause)[1:]:
        return fold("What the logs say", _excerpts(cause))
    return folded("What the log says", cause[0][1].lines)


def _sort_key(cause: Explanation) -> tuple[bool, ...]:
    return cause.mend_in == "other jobs", cause.mend_in != "change", cause.transient


def _joined(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def _grouped_by_cause(jobs: Iterable[Explained]) -> list[list[Explained]]:
    """Group the jobs by cause, so that each cause is given once although the logs differ in paths and times."""
    by_cause: dict[object, list[Explained]] = {}
    for title, failure in jobs:
        by_cause.setdefault(
            (failure.verdict, failure.signature, bool(failure.lines)) if failure.signature else failure, []
        ).append((title, failure))
    return list(by_cause.values())


def in_full(jobs: Iterable[Explained]) -> list[tuple[str, tuple[str, ...]]]:
    """Return each cause's verdict and all its log excerpts, for a terminal, which has no folds."""
    return [
        (_verdict(cause), tuple(line for _, failure in _by_key_line(cause) for line in failure.lines))
        for cause in _grouped_by_cause(jobs)
    ]


def not_explained(count: int, handle: str, after_others: bool) -> list[str]:
    subject = f"{counted(count, 'more failure' if after_others else 'failure')} {'is' if count == 1 else 'are'}"
    return [f"{subject} not explained here. Ask with {wording.command(handle, 'why [job]')}."] * bool(count)


def next_step(jobs: Sequence[Explained], retry_as: Mapping[str, str], handle: str, cancelled: Sequence[str]) -> str:
    """Return a sentence on what to do next, or "". A retry that it suggests includes the `cancelled` jobs."""
    by_place = {where: [title for title, failure in jobs if failure.mend_in == where] for where in ("", *_STEPS)}
    again = by_place[""]
    retry = wording.command(handle, wording.with_names("retry", (retry_as.get(t) or t for t in by_place["outage"])))
    steps = [
        words.format(wording.few(by_place[where]), retry=retry) for where, words in _STEPS.items() if by_place[where]
    ]
    if names := [retry_as.get(title) or title for title in again] + list(cancelled if again or not steps else ()):
        words = wording.with_names("retry", names)
        which = "all that failed" if words == "retry" else "the rest" if steps else "them" if names[1:] else "it"
        steps.append(f"to run {which} again, comment {wording.command(handle, words)}")
    return f"**Next:** {'; '.join(steps)}." if steps else ""
