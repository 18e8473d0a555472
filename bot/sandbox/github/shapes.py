"""The JSON that GitHub makes of each thing. Fields may be left out, but none may be invented."""

from __future__ import annotations

import hashlib
import time
from typing import TYPE_CHECKING, cast

from bot.sandbox.github.base import Json

if TYPE_CHECKING:
    from bot.sandbox.github.actions import Job, Run
    from bot.sandbox.github.checks import Check, Status
    from bot.sandbox.github.pulls import Comment, Issue, IssueEvent, Pull, Review
    from bot.sandbox.github.repos import Repo
    from bot.sandbox.github.service import GitHub


def stamp(at: int | None) -> str | None:
    return None if at is None else time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(at))


def api_url(repo: Repo) -> str:
    return f"{repo.gh.url}/repos/{repo.name}"


def web_url(repo: Repo) -> str:
    return f"{repo.gh.origin}/{repo.name}"


def user(gh: GitHub, login: str | None) -> Json | None:
    if login is None:
        return None
    account = gh.account(login)
    return {"login": account.login, "id": account.id, "type": account.type, "url": f"{gh.url}/users/{account.login}"}


def run_repository(repo: Repo) -> Json:
    """Return the short form of a repository, which a run carries."""
    return {
        "id": repo.id,
        "name": repo.short_name,
        "full_name": repo.name,
        "owner": user(repo.gh, repo.owner),
        "private": bool(repo.private),
        "fork": repo.parent is not None,
        "url": api_url(repo),
        "html_url": web_url(repo),
    }


def repository(repo: Repo) -> Json:
    details = {
        "default_branch": repo.default_branch,
        "archived": repo.archived,
        "visibility": _visibility(repo.private),
    }
    return run_repository(repo) | details


def _visibility(private: bool | str) -> str:
    """GitHub calls an enterprise's internal repository private too, so its `private` here is "internal"."""
    return "internal" if private == "internal" else "private" if private else "public"


def label(name: str) -> Json:
    return {"name": name}


def issue_event(gh: GitHub, event: IssueEvent) -> Json:
    common = {"id": event.id, "event": event.event, "created_at": stamp(event.at), "actor": user(gh, event.actor)}
    return common | ({"label": label(event.label)} if event.label else {})


def push(repo: Repo, branch: str, before: str | None) -> Json:
    shas = repo.history(repo.branches[branch])
    forced = before is not None and before not in shas
    new = shas[: shas.index(before)] if before in shas else shas[:1]
    return {
        "ref": f"refs/heads/{branch}",
        "before": before or "0" * 40,
        "after": shas[0],
        "forced": forced,
        "commits": [_pushed_commit(repo, sha) for sha in reversed(new)],
    }


def _pushed_commit(repo: Repo, sha: str) -> Json:
    commit = repo.commits[sha]
    new, old = commit.tree, repo.commits[commit.parent].tree if commit.parent else {}
    modified = [path for path in new if path in old and new[path] != old[path]]
    return {"id": sha, "added": sorted(new.keys() - old), "removed": sorted(old.keys() - new), "modified": modified}


def _thread(issue: Issue) -> Json:
    return {
        "id": issue.id,
        "number": issue.number,
        "title": issue.title,
        "body": issue.body or None,
        "user": user(issue.gh, issue.author),
        "state": issue.state,
        "locked": issue.locked,
        "labels": [label(name) for name in issue.labels],
        "created_at": stamp(issue.created_at),
        "updated_at": stamp(issue.updated_at),
        "closed_at": stamp(issue.closed_at),
        "html_url": _thread_page(issue),
    }


def _thread_page(issue: Issue) -> str:
    return f"{web_url(issue.repo)}/{issue.kind}/{issue.number}"


def _issue_url(issue: Issue) -> str:
    return f"{api_url(issue.repo)}/issues/{issue.number}"


def _pull_url(issue: Issue) -> str:
    return f"{api_url(issue.repo)}/pulls/{issue.number}"


def issue(issue: Issue) -> Json:
    shape = _thread(issue) | {"url": _issue_url(issue), "comments": len(issue.comments)}
    if pull := issue.repo.pulls.get(issue.number):
        link = {"url": _pull_url(pull), "html_url": _thread_page(pull), "merged_at": _merged_at(pull)}
        shape |= {"draft": pull.draft, "pull_request": link}
    return shape


def _merged_at(pull: Pull) -> str | None:
    return stamp(pull.closed_at) if pull.merged_by else None


def _branch(repo: Repo, ref: str, sha: str) -> Json:
    return {
        "label": f"{repo.owner}:{ref}",
        "ref": ref,
        "sha": sha,
        "user": user(repo.gh, repo.owner),
        "repo": None if repo.deleted else repository(repo),
    }


def _test_merge(pull: Pull) -> str | None:
    parents = f"{pull.head} {pull.repo.branches.get(pull.base)}"
    return None if pull.conflicts else hashlib.sha1(parents.encode()).hexdigest()


def listed_pull(pull: Pull) -> Json:
    """Return a pull request as lists and review events have it: without `merged`, `merged_by` and the counts."""
    stack = {"stack": {"base": {"ref": pull.stack_base, "sha": pull.base_sha}}} if pull.stack_base else {}
    return _thread(pull) | {
        **stack,
        "url": _pull_url(pull),
        "issue_url": _issue_url(pull),
        "draft": pull.draft,
        "requested_reviewers": [user(pull.gh, login) for login in pull.requested_reviewers],
        "merged_at": _merged_at(pull),
        "merge_commit_sha": pull.merge_commit_sha or _test_merge(pull),
        "head": _branch(pull.source, pull.branch, pull.head),
        "base": _branch(pull.repo, pull.base, pull.base_sha),
    }


def pull(pull: Pull) -> Json:
    return listed_pull(pull) | {
        "merged": pull.merged_by is not None,
        "merged_by": user(pull.gh, pull.merged_by),
        "mergeable": not pull.conflicts if pull.state == "open" else None,
        "maintainer_can_modify": pull.allows_edits and pull.source is not pull.repo,
        "comments": len(pull.comments),
        "changed_files": len(pull.files),
    }


def comment(comment: Comment) -> Json:
    issue = comment.issue
    shape = {
        "id": comment.id,
        "body": comment.body,
        "user": user(issue.gh, comment.author),
        "created_at": stamp(comment.created_at),
        "updated_at": stamp(comment.updated_at),
    }
    if comment.review:
        return shape | {
            "url": f"{api_url(issue.repo)}/pulls/comments/{comment.id}",
            "html_url": f"{_thread_page(issue)}#discussion_r{comment.id}",
            "pull_request_url": _pull_url(issue),
            "pull_request_review_id": comment.review.id,
            "commit_id": comment.review.commit_id,
        }
    return shape | {
        "url": f"{api_url(issue.repo)}/issues/comments/{comment.id}",
        "html_url": f"{_thread_page(issue)}#issuecomment-{comment.id}",
        "issue_url": _issue_url(issue),
    }


def comment_event(of: Comment) -> Json:
    if of.review:
        return {"comment": comment(of), "pull_request": listed_pull(cast("Pull", of.issue))}
    return {"comment": comment(of), "issue": issue(of.issue)}


def review(pull: Pull, review: Review) -> Json:
    return {
        "id": review.id,
        "user": user(pull.gh, review.author),
        "state": review.state,
        "body": review.body,
        "commit_id": review.commit_id,
        "submitted_at": stamp(review.submitted_at),
        "html_url": f"{_thread_page(pull)}#pullrequestreview-{review.id}",
        "pull_request_url": _pull_url(pull),
    }


def review_event(pull: Pull, of: Review) -> Json:
    """Return a review's webhook fields. Unlike in the API, the state is lower case and an empty body is null."""
    shape = review(pull, of) | {"state": of.state.lower(), "body": of.body or None}
    return {"review": shape, "pull_request": listed_pull(pull)}


def status(status: Status) -> Json:
    return {
        "id": status.id,
        "context": status.context,
        "state": status.state,
        "description": status.description,
        "target_url": status.target_url,
        "created_at": stamp(status.created_at),
        "updated_at": stamp(status.created_at),
    }


def status_event(repo: Repo, sha: str, of: Status) -> Json:
    return status(of) | {"sha": sha, "name": repo.name, "commit": {"sha": sha}}


def _progress(check: Check) -> Json:
    return {
        "id": check.id,
        "name": check.name,
        "head_sha": check.head_sha,
        "status": check.status,
        "conclusion": check.conclusion,
        "started_at": stamp(check.started_at),
        "completed_at": stamp(check.completed_at),
    }


def _job_page(job: Job) -> str:
    return f"{web_url(job.run.repo)}/actions/runs/{job.run.id}/job/{job.id}"


def check_run(repo: Repo, check: Check) -> Json:
    job = repo.jobs.get(check.id)
    page = _job_page(job) if job else f"{web_url(repo)}/runs/{check.id}"
    details = page if check.app == "github-actions" else check.details_url or f"https://{check.app}.example"
    return _progress(check) | {
        "url": f"{api_url(repo)}/check-runs/{check.id}",
        "html_url": page,
        "details_url": details,
        "app": {"id": repo.gh.account(f"{check.app}[bot]").id, "slug": check.app, "name": check.app},
        "check_suite": {"id": check.suite_id},
        "output": {"title": None, "summary": None, "annotations_count": len(job.annotations) if job else 0},
    }


def job(job: Job) -> Json:
    run, api = job.run, api_url(job.run.repo)
    stuck = {"status": "in_progress", "conclusion": None, "completed_at": None} if job.stuck else {}
    return (
        _progress(job)
        | stuck
        | {
            "run_id": run.id,
            "run_attempt": job.attempt,
            "workflow_name": _run_name(run),
            "head_branch": run.trigger.branch,
            "created_at": stamp(job.created_at),
            "url": f"{api}/actions/jobs/{job.id}",
            "run_url": f"{api}/actions/runs/{run.id}",
            "check_run_url": f"{api}/check-runs/{job.id}",
            "html_url": _job_page(job),
        }
    )


def steps(job: Job) -> list[Json]:
    """Return the steps of a job that ran to its end. A cache is saved only after a success."""
    if job.status != "completed" or job.conclusion == "skipped" or job.log is None:
        return []
    passed = job.conclusion == "success"
    main = job.conclusion if job.conclusion in ("success", "cancelled") else "failure"
    later = [(name, "success" if passed else "skipped") for name in (*job.later_steps, "Post Cache")]
    steps = [("Set up job", "success"), ("Cache", "success"), ("Test", main), *later, ("Complete job", "success")]
    return [
        {"name": name, "status": "completed", "conclusion": conclusion, "number": number}
        for number, (name, conclusion) in enumerate(steps, 1)
    ]


def _linked_pull(pull: Pull) -> Json:
    repo = {"id": pull.repo.id, "name": pull.repo.short_name, "url": api_url(pull.repo)}
    return {
        "id": pull.id,
        "number": pull.number,
        "url": _pull_url(pull),
        "head": {"ref": pull.branch, "sha": pull.head, "repo": repo},
        "base": {"ref": pull.base, "sha": pull.base_sha, "repo": repo},
    }


def _foreign_pull(run: Run, number: int) -> Json:
    """Return a link to a pull request that was opened in someone's fork, from the run's branch."""
    ours = {"id": run.repo.id, "name": run.repo.short_name, "url": api_url(run.repo)}
    theirs = ours | {"id": run.repo.id + 10**9, "url": f"{run.gh.url}/repos/elsewhere/{run.repo.short_name}"}
    side = {"ref": run.trigger.branch, "sha": run.head_sha}
    url = f"{theirs['url']}/pulls/{number}"
    return {"id": number, "number": number, "url": url, "head": side | {"repo": ours}, "base": side | {"repo": theirs}}


def _run_name(run: Run) -> str:
    return run.title if run.workflow.run_name or run.event == "dynamic" else run.name


def run(run: Run) -> Json:
    repo, source, branch = run.repo, run.trigger.source, run.trigger.branch
    url = f"{api_url(repo)}/actions/runs/{run.id}"
    linked = [_linked_pull(pull) for pull in repo.open_pulls_from(branch)] if source is repo else []
    return {
        "id": run.id,
        "name": _run_name(run),
        "display_title": run.title,
        "path": run.workflow.path,
        "workflow_id": run.workflow.id,
        "check_suite_id": run.suite_id,
        "run_number": run.number,
        "run_attempt": run.attempt,
        "event": run.event,
        "status": run.status,
        "conclusion": run.conclusion,
        "head_branch": branch,
        "head_sha": run.head_sha,
        "actor": user(run.gh, run.actor),
        "triggering_actor": user(run.gh, run.triggering_actor),
        "created_at": stamp(run.created_at),
        "updated_at": stamp(run.updated_at),
        "run_started_at": stamp(run.started_at),
        "repository": run_repository(repo),
        "head_repository": None if source.deleted else run_repository(source),
        "pull_requests": linked + [_foreign_pull(run, number) for number in run.foreign_pulls],
        "url": url,
        "jobs_url": f"{url}/jobs",
        "cancel_url": f"{url}/cancel",
        "rerun_url": f"{url}/rerun",
        "html_url": f"{web_url(repo)}/actions/runs/{run.id}",
    }


def run_event(of: Run) -> Json:
    shape = run(of)
    if of.status == "in_progress":
        del shape["display_title"]  # GitHub describes it for the other two actions only
    return {"workflow_run": shape, "workflow": {"id": of.workflow.id, "name": of.name, "path": shape["path"]}}
