"""Make and audit the retries of the merge queue and of base branches. A pull request's code starts and follows them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from bot.core.branches import branch_retries, merge_queue
from bot.core.branches.branch_retries import Commit
from bot.core.checks.workflows import Workflow
from bot.core.config.schema import Config
from bot.core.model import audit
from bot.core.model.facts import CiFacts
from bot.core.model.jobs import Job, Run
from bot.core.model.state import Request
from bot.core.tasks.task import Explanation
from bot.core.text import first_few
from bot.services.github import configs, pulls
from bot.store.records import audit_trail
from workers.pull import auditing, build_calls
from workers.reader import Reader
from workers.visit import Visit


def live_since(reader: Reader) -> float:
    """Return the time before which a failure is left alone. Its own webhook may be the first that the bot hears."""
    return max(reader.live_since, reader.first_seen - configs.WEBHOOK_SECONDS)


def commit_of(visit: Visit, reader: Reader, sha: str, branch: str, ci: CiFacts, config: Config, limit: int) -> Commit:
    def workflow(run: Run) -> Workflow | None:
        return reader.workflow_at(sha, run.file)

    return Commit(sha, branch, ci, config, limit, live_since(reader), visit.now(), visit.state, workflow)


def start(visit: Visit, reader: Reader, commit: Commit, jobs: Sequence[Job], causes: Mapping[str, Explanation]) -> None:
    """Make the calls that are due, each only if the commit is still its branch's newest."""
    starts, ended = branch_retries.plan(jobs, causes, commit)
    visit.state = branch_retries.with_request(visit.state, ended)
    for planned in starts:
        reader.refresh()
        if pulls.tip_of(reader.api, commit.branch) != commit.sha:
            return
        visit.state = branch_retries.with_request(visit.state, planned.tasks)  # saved along with the intent
        build_calls.start(visit, reader.context, planned)
        reader.refresh()


def settle(visit: Visit, reader: Reader) -> None:
    """End the retries that are of no more use, write each outcome to the audit trail, and forget the old ones."""
    repo, now = visit.state.repo, visit.now()
    judged = {*(group.sha for group in repo.merge_groups), *(run.sha for run in repo.failed_pushes)}
    visit.state = branch_retries.expire(visit.state, judged, now)
    for request in visit.state.requests:
        if (outcome := audit.outcome(request)) != request.audited:
            audit_trail.write_own(reader.api.redis, _entry(reader, request, outcome), reader.api.repo.id)
            visit.state = visit.state.with_request(replace(request, audited=outcome))
    visit.state = branch_retries.without_old(visit.state, judged, now)


def _entry(reader: Reader, request: Request, outcome: str) -> audit.Entry:
    asks, repo = [task.ask for task in request.tasks], reader.api.repo
    branch, retry = asks[0].target.branch, asks[0].retry
    assert retry
    number, titles = merge_queue.pull_number(branch), first_few([ask.title for ask in asks], auditing.NAMES_SHOWN)
    return audit.Entry(
        f"{repo.id}-{request.id}",
        request.created_at,
        repo.name,
        number or 0,
        reader.runtime.settings.name,
        f"retry [{titles}] {'in the merge queue' if number else f'on {branch}'}",
        request.sha,
        outcome,
        auditing.remarks(request)
        if outcome == "not started" or outcome.startswith("waits")
        else f"Retry {retry.number} of {retry.limit}: {retry.cause.verdict}",
    )
