"""What broke: each cause once, and what to do about it."""

from collections.abc import Iterable, Sequence

from bot.core.replies import stock
from bot.core.tasks.task import Explanation
from bot.core.text import MAX_TEXT, counted, first_few, fold, plain
from bot.core.triage.fence import fenced, folded, quoted

MAX_EXPLAINED = 10  # each explanation costs the download of a log
CAUSES_IN_VIEW = 3

Explained = tuple[str, Explanation]  # a job's title, and why it failed


def paragraphs(jobs: Iterable[Explained], in_view: int = CAUSES_IN_VIEW) -> list[str]:
    """Those that a re-run won't cure come first."""
    causes = sorted(by_cause(jobs), key=lambda cause: _order(cause[1]))
    in_view += len(causes) == in_view + 1  # a fold for one more would save hardly a line
    told = [
        _joined(f"{verdict_on(titles, one)}\n{quoted(one.telling)}".strip(), folded("What the log says", one.lines))
        for titles, one in causes[:in_view]
    ]
    rest = [_joined(verdict_on(titles, one), fenced(one.lines)) for titles, one in causes[in_view:]]
    return [*told, fold(counted(len(rest), "more cause"), _joined(*rest))] if rest else told


def _order(cause: Explanation) -> tuple[bool, ...]:
    return cause.mend_in == "other jobs", cause.mend_in != "change", cause.transient


def _joined(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def by_cause(jobs: Iterable[Explained]) -> list[tuple[list[str], Explanation]]:
    """Jobs with one cause are told once, although their logs differ in paths and times."""
    alike: dict[object, tuple[list[str], Explanation]] = {}
    for title, one in jobs:
        cause = (one.verdict, one.signature, bool(one.lines)) if one.signature else one
        alike.setdefault(cause, ([], one))[0].append(title)
    return list(alike.values())


def verdict_on(titles: Sequence[str], explanation: Explanation) -> str:
    return (
        f"**{first_few([plain(title) for title in titles], stock.FEW)}: {explanation.verdict}.** {explanation.evidence}"
    )


def not_explained(count: int, handle: str, after_others: bool) -> list[str]:
    some = f"{counted(count, 'more failure' if after_others else 'failure')} {'is' if count == 1 else 'are'}"
    return [f"{some} not explained here. Ask with {stock.command(handle, 'why [job]')}."] * bool(count)


def next_step(jobs: Sequence[Explained], handle: str) -> str:
    """One sentence; empty if there are no jobs."""
    ours, base, again = ([title for title, one in jobs if one.mend_in == where] for where in ("change", "base", ""))
    steps = []
    if ours:
        steps.append(f"push a fix for {stock.few(ours)}")
    if base:
        steps.append(f"update your branch once the base passes {stock.few(base)}")
    if again:
        words = f"retry [{', '.join(dict.fromkeys(again))}]"
        fits = len(words) + len(handle) < MAX_TEXT - 2 and "|" not in words
        others = "the rest" if steps else "them" if again[1:] else "it"
        which = others if fits else "all that failed"
        steps.append(f"to run {which} again, comment {stock.command(handle, words if fits else 'retry')}")
    return f"**Next:** {'; '.join(steps)}." if steps else ""
