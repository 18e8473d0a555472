"""Lay out the bot's comments."""

from collections.abc import Iterable

from bot.core.jobs import Build
from bot.core.replies import reasons, stock
from bot.core.state import Request
from bot.core.tasks import repeat
from bot.core.tasks.task import Done, Explanation, Reason, Sending, Task, Waiting, Why, awaits_approval
from bot.core.text import code, link, mention, plain, table
from bot.core.triage import folded

MAX_BODY = 65_000  # GitHub refuses more than 65,536 characters, and the marker needs room
MAX_TABLE = 30_000
MAX_EXPLAINED = 10  # each explanation costs the download of a log
HEADER = ("Job", "Build", "State")


def reply(request: Request, handle: str) -> str:
    shown = (task for task in request.tasks if request.kind != "push" or task.ask.sha == request.sha)
    rows = [(plain(task.ask.title), build_link(task.build), _row_state(task)) for task in shown]
    rows += [(code(name), "", answer) for name, answer in request.misses]
    if not rows:
        first, *rest = request.notes or ("",)
        return fit([mention(request.asker) + ("\n\n" if first.startswith("|") else " ") + first, *rest])
    parts = [_heading(request), table(HEADER, rows, MAX_TABLE), *request.notes]
    if request.concerns and any(task.build and task.build.result.broke for task in request.tasks):
        parts.append(f"{' '.join(map(mention, request.concerns))} A build that contains this merge failed.")
    if any(map(awaits_approval, request.tasks)):
        parts.append(stock.approval_line(handle, request.sha))
    parts += ["⏳ I am reading the logs, and will add what broke."] if unexplained(request) else _explanations(request)
    if count := sum(task.explanation is None for task in broken(request)[MAX_EXPLAINED:]):
        some = "failure is" if count == 1 else "failures are"
        parts.append(f"{count} more {some} not explained here. Ask with {code(f'@{handle} why [job]')}.")
    return fit(parts)


def broken(request: Request) -> list[Done]:
    """The tasks whose row shows a failed build."""
    ended = (task for task in request.tasks if isinstance(task, Done) and not task.stop)
    shown = (task for task in ended if task.ask.purpose == "explain" or not task.reason)
    return [task for task in shown if task.build and task.build.result.broke]


def unexplained(request: Request) -> list[Done]:
    """The tasks whose explanation is still to come."""
    return [task for task in broken(request)[:MAX_EXPLAINED] if task.explanation is None]


def _explanations(request: Request) -> list[str]:
    found = ((task, task.explanation if isinstance(task, Done) else None) for task in request.tasks)
    either = ((task.ask.title, own or (task.ask.retry and task.ask.retry.cause)) for task, own in found)
    return explanations((title, explanation) for title, explanation in either if explanation)


def explanations(by_title: Iterable[tuple[str, Explanation]]) -> list[str]:
    told = ((verdict_on(titles, one), folded("What broke", one.lines)) for titles, one in by_cause(by_title))
    return ["\n\n".join(filter(None, parts)) for parts in told]


def by_cause(by_title: Iterable[tuple[str, Explanation]]) -> list[tuple[list[str], Explanation]]:
    """Jobs with one cause are told once, although their logs differ in paths and times."""
    alike: dict[object, tuple[list[str], Explanation]] = {}
    for title, one in by_title:
        cause = (one.verdict, one.signature, bool(one.lines)) if one.signature else one
        alike.setdefault(cause, ([], one))[0].append(title)
    return list(alike.values())


def verdict_on(titles: Iterable[str], explanation: Explanation) -> str:
    return f"**{', '.join(map(plain, titles))}: {explanation.verdict}.** {explanation.evidence}"


def worth_notifying(request: Request) -> bool:
    """Whether to post the finished reply anew, which notifies. Not for work that a person or a push stopped."""
    ended = (task for task in request.tasks if isinstance(task, Done) and task.ask.purpose != "explain")
    ran = [task for task in ended if (task.build or task.why is Why.GAVE_UP) and not task.stop]
    failed = any(task.reason or (task.build and task.build.result.bad) for task in ran)
    complete = request.finished and not unexplained(request)
    return complete and bool(ran) and (request.notify == "always" or (request.notify == "failure" and failed))


def fit(parts: list[str]) -> str:
    """Join the parts that fit in a comment. None is cut, since that could leave a code fence open around log text."""
    body, left_out = parts[0], 0
    for part in parts[1:]:
        if len(body) + len(part) < MAX_BODY:
            body += f"\n\n{part}"
        else:
            left_out += 1
    if left_out:
        body += f"\n\n{left_out} more {'part is' if left_out == 1 else 'parts are'} too long for this comment."
    return body


def build_link(build: Build | None) -> str:
    return link(f"#{build.number}" if build.number else "run", build.url) if build and build.url else ""


def _heading(request: Request) -> str:
    if request.kind == "merge":
        return f"**After the merge** of {stock.short(request.sha)} into {code(request.tasks[0].ask.target.branch)}"
    if request.kind == "automatic":
        return f"**Automatic retries** on {stock.short(request.sha)}"
    if request.kind == "push":
        return f"**CI for the push** of {stock.short(request.sha)}"
    where = f"on {stock.short(request.sha)} for {mention(request.asker)}"
    tasks = request.tasks
    if started := [plain(task.ask.title) for task in tasks if task.accepted or task.ask.passed or _would_start(task)]:
        more = ", …" if len(started) > stock.MAX_NAMES else ""
        return f"**CI triggered** {where}: [{', '.join(started[: stock.MAX_NAMES])}{more}]"
    if any(task.ask.purpose == "cancel" for task in tasks):
        return f"**Cancel requested** {where}"
    if any(isinstance(task, Waiting | Sending) for task in tasks):
        return f"**CI held** {where}"
    if any(task.build and task.ask.purpose != "explain" for task in tasks):
        return f"**CI was already running** {where}"
    if any(isinstance(task, Done) and task.ask.purpose == "explain" and not task.refused for task in tasks):
        return f"**What broke** {where}"
    return f"**Nothing started** {where}"


def _would_start(task: Task) -> bool:
    return isinstance(task, Done) and task.reason == Reason(Why.READ_ONLY, "start")


def _row_state(task: Task) -> str:
    ask, retry = task.ask, task.ask.retry
    return (
        reasons.task_state(task)
        + (f" · passed {repeat.passes(task)} of {ask.repeat}" if ask.repeat else "")
        + reasons.arguments_aside(ask.target)
        + (f" · retry {retry.number} of {retry.limit}: {retry.cause.verdict}" if retry else "")
    )
