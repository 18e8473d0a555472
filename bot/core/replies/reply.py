"""The reply to a request, with a row for each task."""

from collections.abc import Sequence

from bot.core.model.command_effects import UpdateBranch
from bot.core.model.state import Request, State
from bot.core.replies import explanations, held_jobs, layout, merge_notes, reasons, wording
from bot.core.replies.explanations import MAX_EXPLAINED, Explained
from bot.core.replies.rows import Kind, Row, kind_of, outcome
from bot.core.tasks import repeat
from bot.core.tasks.task import Done, Reason, Retry, Sending, Task, Waiting, Why, awaits_approval
from bot.core.text import code, counted, mention, plain


def text(request: Request, handle: str, state: State, page_url: str = "") -> str:
    rows = [_row(task) for task in request.tasks if request.kind != "push" or task.ask.sha == request.sha]
    misses = [Row(code(name), None, answer, Kind.NOT_STARTED) for name, answer in request.misses]
    notes = [merge_notes.under_way(effect) for effect in request.effects if isinstance(effect, UpdateBranch)]
    notes += request.notes
    if not (rows or misses):
        first, *rest = notes or ("",)
        return layout.fit([f"{mention(request.asker)} {first}", *rest])
    if request.concerns and any(task.build and task.build.result.broke for task in request.tasks):
        notes.append(f"{' '.join(map(mention, request.concerns))} A build that contains this merge failed.")
    if any(map(awaits_approval, request.tasks)):
        notes.append(_approval(request, handle, state))
    return layout.page(
        _headline(request, rows),
        rows + misses,
        notes + _what_broke(request, handle, notes, state.closed),
        page_url=page_url,
    )


def broken(request: Request) -> list[Done]:
    """Return the tasks whose row shows a failed build."""
    ended = (task for task in request.tasks if isinstance(task, Done) and not task.stop)
    with_result = (task for task in ended if task.ask.purpose == "explain" or not task.reason)
    return [task for task in with_result if task.build and task.build.result.broke]


def unexplained(request: Request) -> list[Done]:
    """Return the tasks whose explanation is still to come."""
    return [task for task in broken(request)[:MAX_EXPLAINED] if task.explanation is None]


def is_final(request: Request) -> bool:
    """Whether the reply has its last text."""
    return request.finished and not unexplained(request) and not request.awaits_retry


def worth_notifying(request: Request) -> bool:
    """Whether to post the finished reply anew, which notifies. Not for work that a person or a push stopped."""
    ended = (task for task in request.tasks if isinstance(task, Done) and task.ask.purpose != "explain")
    ran = [task for task in ended if (task.build or task.why is Why.GAVE_UP) and not task.stop]
    failed = any(task.reason or (task.build and task.build.result.bad) for task in ran)
    return is_final(request) and bool(ran) and (request.notify == "always" or (request.notify == "failure" and failed))


def _approval(request: Request, handle: str, state: State) -> str:
    """Return the note on how to approve a held request.

    Only the latest held request lists all that would start, or each new one would cost an edit of every earlier reply.
    """
    latest = [other for other in state.requests if any(map(awaits_approval, other.tasks))][-1:]
    if latest and latest[0].id != request.id:
        later = f"That also starts what was asked for later. {wording.command(handle, 'status')} lists it all."
        return f"{wording.approval_line(handle, request.sha)}\n\n{later}"
    return held_jobs.approval_note(handle, state, state.head.held_workflows)


def _what_broke(request: Request, handle: str, notes: Sequence[str], closed: bool) -> list[str]:
    if unexplained(request):
        return ["⏳ I am reading the logs, and will add what broke."]
    failed = broken(request)
    explained: list[Explained] = [(task.ask.title, task.explanation) for task in failed if task.explanation]
    retried = [
        (task.ask.title, task.ask.retry.cause) for task in request.tasks if task.ask.retry and task not in failed
    ]
    parts = explanations.paragraphs(explained + retried, notes)
    parts += explanations.not_explained(sum(task.explanation is None for task in failed), handle, after_others=True)
    return parts if closed or request.kind == "merge" else [*parts, _next_step(request, handle)]


def _next_step(request: Request, handle: str) -> str:
    failed = [task for task in broken(request) if _needs_next_step(task)]
    # Suggest no retry of what a push or a closing cancelled, or a later `cancel`, which has its own reply.
    cancelled = (
        task.ask
        for task in request.tasks
        if request.finished and isinstance(task, Done) and not task.reason and kind_of(task.build) is Kind.CANCELLED
        if task.ask.purpose == "cancel" or not task.stop
    )
    return explanations.next_step(
        [(task.ask.title, task.explanation) for task in failed if task.explanation],
        {task.ask.title: task.ask.retry_as for task in failed},
        handle,
        [ask.title for ask in cancelled if not ask.target.args],
    )


def _needs_next_step(task: Done) -> bool:
    """Whether this failure is left for the reader to act on, and a plain `retry` would run the same thing again."""
    retry = task.ask.retry
    retried_again = retry and retry.number < retry.limit and task.explanation and task.explanation.transient
    return not (task.reason or task.ask.repeat or task.ask.target.args or task.awaits_retry or retried_again)


def _headline(request: Request, rows: Sequence[Row]) -> str:
    """Return the reply's first line. It has no count while all rows are running or idle, which saves edits."""
    opening, kinds = _opening(request), {row.kind for row in rows}
    return opening if kinds <= {Kind.RUNNING, Kind.IDLE} else f"{opening} · {outcome(rows)}"


def _opening(request: Request) -> str:
    sha, tasks = wording.short(request.sha), request.tasks
    if request.kind == "merge":
        return f"**After the merge** of {sha} into {code(tasks[0].ask.target.branch)}"
    if request.kind == "automatic":
        return f"**Automatic retries** on {sha}"
    if request.kind == "push":
        return f"**CI for the push** of {sha}"
    where = f"on {sha} for {mention(request.asker)}"
    if started := [plain(task.ask.title) for task in tasks if _was_started(task)]:
        which = counted(len(started), "job") if len(started) > wording.FEW else f"[{', '.join(started)}]"
        return f"**CI triggered** {where}: {which}"
    if any(task.ask.purpose == "cancel" for task in tasks):
        return f"**Cancel requested** {where}"
    if any(isinstance(task, Waiting | Sending) for task in tasks):
        return f"**CI held** {where}"
    if any(task.build and task.ask.purpose != "explain" for task in tasks):
        return f"**CI was already running** {where}"
    asked_about = [
        task for task in tasks if isinstance(task, Done) and task.ask.purpose == "explain" and not task.refused
    ]
    if any(task.build and task.build.result.bad for task in asked_about):
        return f"**What broke** {where}"
    if asked_about:
        return (
            f"**{'No log to read' if any(task.reason for task in asked_about) else 'No failure to explain'}** {where}"
        )
    return f"**{'No job to report on' if request.is_question else 'Nothing started'}** {where}"


def _was_started(task: Task) -> bool:
    would_start = isinstance(task, Done) and task.reason == Reason(Why.READ_ONLY, "start")
    return bool(task.accepted or task.ask.passed or task.ask.retry or would_start)


def _row(task: Task) -> Row:
    ask, retry, left_out = task.ask, task.ask.retry, task.accepted.left_out if task.accepted else ()
    state = (
        reasons.task_state(task)
        + (f" · passed {repeat.passes(task)} of {ask.repeat}" if ask.repeat else "")
        + reasons.arguments_note(ask.target)
        + (f" · without {wording.few(left_out)}, which the workflow doesn't declare" if left_out else "")
        + _retry_note(retry)
        + (" · I will retry it" if isinstance(task, Done) and task.awaits_retry else "")
    )
    return Row(plain(ask.title), task.build, state, _kind(task), ask.workflow)


def _retry_note(retry: Retry | None) -> str:
    if retry is None:
        return ""
    if retry.is_recovery:
        return " · run again because of an outage"
    return f" · retry {retry.number} of {retry.limit}: {retry.cause.verdict}"


def _kind(task: Task) -> Kind:
    if isinstance(task, Waiting):
        if task.reason and task.reason.why is Why.DEPLOYMENT:
            return Kind.NEEDS_A_PERSON
        return Kind.UNAPPROVED if awaits_approval(task) else Kind.HELD if task.reason else Kind.RUNNING
    if not isinstance(task, Done):
        if task.stop:
            return Kind.STOPPING
        return Kind.NEEDS_A_PERSON if task.build and task.build.needs_review else Kind.RUNNING
    if not task.reason or (task.stop and task.build and not task.build.result.unfinished):
        return kind_of(task.build)
    if task.why in (Why.CANCELLED_BY, Why.OVERTAKEN):
        return Kind.CANCELLED
    if task.why in (Why.NOT_RUNNING, Why.READ_ONLY) or (task.ask.purpose == "explain" and not task.refused):
        return Kind.IDLE
    return Kind.TROUBLE if (task.build or task.accepted) and not task.refused else Kind.NOT_STARTED
