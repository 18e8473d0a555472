"""One tour of every route and webhook of the sandbox, checked against GitHub's descriptions."""

import json
import time
from contextlib import contextmanager

import jwt
import pytest
import requests

from bot.sandbox.github import GitHub
from bot.sandbox.github.service import ROUTES
from bot.sandbox.github.webhooks import Attempt
from bot.services.github.app.registration import manifest
from tests.contract.checker import Checker

R = "/repos/acme/widget"
WEBHOOKS = {
    "issue_comment": "created edited deleted",
    "pull_request": "opened synchronize edited labeled unlabeled closed reopened ready_for_review converted_to_draft "
    "review_requested",
    "issues": "closed reopened deleted",
    "merge_group": "checks_requested",
    "pull_request_review": "submitted dismissed",
    "pull_request_review_comment": "created edited deleted",
    "workflow_run": "requested in_progress completed",
    "workflow_job": "queued in_progress completed",
    "check_run": "created completed",
    "status": "-",
    "push": "-",
    "repository": "renamed archived unarchived privatized publicized transferred deleted",
    "installation_repositories": "removed",
    "installation": "suspend unsuspend deleted created",
}


class Tour:
    def __init__(self, gh, session):
        self.gh, self.session, self.answers = gh, session, []
        gh.connect("http://127.0.0.1/never-sent", "secret", app=True)
        self.repo = repo = gh.repo("acme/widget")
        repo.workflow("CI", "ci.yml", ["build", "test"], on=("pull_request", "push"), needs={"test": ["build"]})
        repo.workflow("GPU", "gpu.yml", ["gpu"], on=("labeled", "closed"), label="gpu")
        repo.workflow("Size", "size.yml", ["size"], on=("pull_request_target",))
        repo.workflow("Bench", "bench.yml", ["bench"], on=("workflow_dispatch",), inputs=["sha"], run_name="On {sha}")

    def call(self, method, path, status, /, body=None, headers=None, **query):
        headers = {"Authorization": f"token {self.gh.token}", **(headers or {})}
        url = self.gh.url + path
        response = self.session.request(method, url, params=query, json=body, headers=headers, allow_redirects=False)
        assert response.status_code == status, (method, path, response.text)
        self.answers.append((method, path, status, response.json() if response.content else None))
        return response

    def get(self, path, status=200, /, **options):
        return self.call("GET", path, status, **options)

    def problems(self, checker):
        found = checker.calls(self.gh.calls)
        found += [problem for answer in self.answers for problem in checker.answer(*answer)]
        found += [problem for sent in self.gh.outbox for problem in checker.webhook(sent.event, sent.payload)]
        return sorted(set(found))


@contextmanager
def touring(**options):
    with GitHub(**options) as gh, requests.Session() as session:
        session.trust_env = False
        yield Tour(gh, session)


def visit_registration(t):
    t.gh.connect("http://127.0.0.1/never-sent", "secret")
    t.get(f"{R}/hooks", 404)
    t.repo.grant("bot", "admin")
    (hook,) = t.get(f"{R}/hooks").json()
    t.get(f"{R}/hooks/{hook['id']}/deliveries")
    form = {
        "manifest": json.dumps(manifest("bot", "http://127.0.0.1/never-sent", "http://127.0.0.1/never-opened", True))
    }
    created = t.session.post(f"{t.gh.origin}/organizations/acme/settings/apps/new", form, allow_redirects=False)
    code = created.headers["location"].partition("?code=")[2]
    for status in 201, 404:
        t.call("POST", f"/app-manifests/{code}/conversions", status, headers={"Authorization": None})


def visit_identities(t):
    now = int(time.time())
    signed = jwt.encode({"iss": str(t.gh.app_id), "iat": now - 60, "exp": now + 300}, t.gh.app_key, "RS256")
    as_app = {"Authorization": f"Bearer {signed}"}
    t.get("/user", 304, headers={"If-None-Match": t.get("/user").headers["etag"]})
    t.get("/user", 401, headers={"Authorization": "token wrong"})
    t.gh.attempts.extend(Attempt("status", "a-guid", status, now) for status in (202, 401, 0))
    for path in "/app", "/app/installations", f"{R}/installation", "/app/hook/config", "/app/hook/deliveries":
        assert t.get(path, headers=as_app).json()
        t.get(path, 401)
    issued = t.call("POST", f"/app/installations/{t.repo.installation_id}/access_tokens", 201, headers=as_app).json()
    t.get("/installation/repositories", headers={"Authorization": f"token {issued['token']}"})
    t.get("/user/repos")
    t.gh.team("acme/ci", ["maria"])
    t.get("/orgs/acme/teams/ci")
    t.get("/orgs/acme/teams/none", 404)
    t.repo.grant("maria", "maintain")
    for login, status in ("maria", 200), ("nobody", 404):
        t.get(f"/orgs/acme/teams/ci/memberships/{login}", status)
        t.get(f"{R}/collaborators/{login}/permission", status)


def visit_files(t):
    first = t.repo.push()
    t.repo.write_file(".github/runci.yml", "allow: [author]\n")
    t.get(R)
    t.get(f"{R}/contents/.github/runci.yml", ref="main")
    t.get(f"{R}/contents/.github/runci.yml", 404, ref=first)
    t.get(f"{R}/contents/.github")
    t.get(f"{R}/contents/")
    t.get(f"{R}/compare/{first}...{t.repo.push()}")
    t.get(f"{R}/git/matching-refs/heads/main")
    t.get(f"{R}/activity", ref="refs/heads/main")
    t.get(f"{R}/commits", author="maintainer")
    t.get(f"{R}/git/commits/{first}")
    t.repo.workflow("Nightly", "nightly.yml", ["all"], on=["schedule"])
    t.get(f"{R}/actions/workflows")


def visit_conversation(t):
    pull = t.repo.open_pull("alice", body="Please look", draft=True)
    issue = f"{R}/issues/{pull.number}"
    pull.edit(title="Better", body="Look again", draft=False)
    pull.edit(draft=True)
    pull.push()
    pull.comment(None, "From a deleted user")
    t.repo.issue("bob").comment("bob", "On a plain issue")
    pull.dismiss(pull.review("maria", "approved"))
    pull.review_comment("maria", "This stays")
    remark = pull.review_comment("maria", "A typo")
    pull.edit_comment(remark, "Two typos")
    pull.delete_comment(remark)
    comment = t.call("POST", f"{issue}/comments", 201, {"body": "Hello"}).json()["id"]
    t.call("POST", f"{issue}/comments", 422, {"body": "x" * 65_537})
    t.call("PATCH", f"{R}/issues/comments/{comment}", 200, {"body": "Hello again"})
    t.get(f"{issue}/comments", per_page=1, page=2)
    t.call("DELETE", f"{R}/issues/comments/{comment}", 204)
    t.call("POST", f"{issue}/labels", 200, {"labels": ["gpu"]})
    t.call("POST", f"{issue}/labels", 200, ["docs"])
    t.call("DELETE", f"{issue}/labels/gpu", 200)
    t.call("DELETE", f"{issue}/labels/gpu", 404)
    for kind in "issues", "pulls":
        assert t.get(f"{R}/{kind}/comments", sort="updated", direction="desc", since="2020-01-01T00:00:00Z").json()
    pull.request_review("maria")
    pull.retarget("release")
    t.gh.connect("http://127.0.0.1/never-sent", "secret", app=True)
    if not t.gh.enterprise:  # Enterprise Server's description leaves this webhook out
        pull.enqueue()
    assert t.get(f"{issue}/events").json()
    for part in "", "/files", "/reviews":
        t.get(f"{R}/pulls/{pull.number}{part}")
    pull.close()
    pull.reopen()
    pull.merge("maria")
    pull.lock()
    t.call("POST", f"{issue}/comments", 403, {"body": "Too late"})
    t.get(f"{R}/pulls/{pull.number}")
    assert t.get(f"{R}/pulls", state="all", head=f"alice:{pull.branch}", sort="updated", direction="desc").json()


def visit_issues_and_branches(t):
    issue = t.repo.issue("bob")
    issue.close()
    issue.reopen()
    t.get(f"{R}/issues/{issue.number}")
    issue.delete()
    t.get(f"{R}/issues/{issue.number}", 410)
    t.repo.protection["main"], t.repo.rulesets["main"] = ["build"], ["test"]
    t.get(f"{R}/branches/main")
    assert t.get(f"{R}/rules/branches/main").json()


def visit_an_update(t):
    pull = t.repo.open_pull("dana")
    update, expected = f"{R}/pulls/{pull.number}/update-branch", {"expected_head_sha": pull.head}
    t.get(f"{R}/issues/{pull.number}")
    t.repo.push()
    t.call("PUT", update, 202, expected)
    t.call("PUT", update, 422, expected)
    assert len(t.get(f"{R}/commits/{pull.head}").json()["parents"]) == 2
    t.get(f"/repos/{pull.source.name}/activity", ref=f"refs/heads/{pull.branch}")
    pull.allows_edits = False
    t.call("PUT", update, 403)


def visit_actions(t):
    pull = t.repo.open_pull("maria", fork=False)
    run = pull.run("CI")
    at = f"{R}/actions/runs/{run.id}"
    t.get(f"{at}/jobs")
    t.call("POST", f"{at}/rerun", 403)
    artifact = run.job("build").upload("junit", {"junit.xml": "<testsuites/>"})
    pull.finish(failed=["test"])
    assert t.get(f"{R}/actions/jobs/{run.job('test').id}").json()["steps"]
    t.get(f"{R}/actions/jobs/{run.job('test').id}/logs", 302)
    t.get(f"{R}/actions/artifacts/{artifact.id}/zip", 302)
    artifact.expired = True
    t.get(f"{R}/actions/artifacts/{artifact.id}/zip", 410)
    t.call("POST", f"{at}/cancel", 409)
    t.call("POST", f"{at}/rerun-failed-jobs", 201)
    run.finish()
    t.call("POST", f"{R}/actions/jobs/{run.job('test').id}/rerun", 201)
    run.finish()
    t.call("POST", f"{at}/rerun", 201)
    t.call("POST", f"{at}/cancel", 202)
    t.call("POST", f"{at}/rerun", 201)
    t.call("POST", f"{at}/force-cancel", 202)
    assert t.get(f"{R}/check-runs/{run.job('build').id}/annotations").json()
    t.get(at)
    t.get(f"{at}/jobs", filter="all")
    t.get(f"{at}/attempts/2/jobs")
    t.get(f"{R}/actions/runs", head_sha=pull.head)
    t.get(f"{R}/actions/workflows/ci.yml/runs", branch="main", event="push", status="queued")
    t.get(f"{R}/actions/workflows/ci.yml")
    dispatches = f"{R}/actions/workflows/bench.yml/dispatches"
    t.call("POST", dispatches, 204, {"ref": "main", "inputs": {"sha": pull.head}})
    t.call("POST", dispatches, 422, {"ref": pull.head})
    if not t.gh.enterprise:
        t.call("POST", dispatches, 200, {"ref": "main", "return_run_details": True})
        waiting = t.repo.open_pull("newcomer", needs_approval=True).run("CI")
        t.get(f"{R}/actions/runs")
        t.call("POST", f"{R}/actions/runs/{waiting.id}/approve", 201)
        t.call("POST", f"{R}/actions/runs/{waiting.id}/approve", 403)


def visit_checks(t):
    pull = t.repo.open_pull("carol")
    pull.set_status("jenkins", "pending")
    pull.set_check("coverage", None)
    pull.set_check("coverage", "failure")
    status = {"state": "success", "context": "runci", "description": "Passed", "target_url": t.gh.url}
    t.call("POST", f"{R}/statuses/{pull.head}", 201, status)
    t.call("POST", f"{R}/statuses/{pull.head}", 422, status | {"description": "x" * 141})
    t.get(f"{R}/commits/{pull.head}/status")
    t.get(f"{R}/commits/{pull.head}/check-runs")
    t.get(f"{R}/commits/{'0' * 40}/check-runs", 422)
    t.gh.quota_remaining = 0
    t.get(R, 403)


def change_the_installation(t):
    t.gh.connect("http://127.0.0.1/never-sent", "secret", app=True)
    t.repo.rename("gizmo")
    for on in True, False:
        t.repo.archive(on)
        t.repo.make_private(on)
    for on in True, False:
        t.gh.suspend("acme", on)
    t.gh.uninstall("acme")
    t.gh.install("acme")
    t.gh.deselect(t.gh.repo("acme/other"))
    t.repo.transfer(t.gh.repo("globex/thing").owner)
    t.repo.delete()


def visit_everything(t):
    for visit in visit_registration, visit_identities, visit_files, visit_conversation, visit_issues_and_branches:
        visit(t)
    for visit in visit_an_update, visit_actions, visit_checks:
        visit(t)
    change_the_installation(t)


@pytest.fixture(scope="module")
def tour():
    with touring() as t:
        visit_everything(t)
    return t


def test_the_sandbox_keeps_to_the_descriptions(tour, checker):
    assert tour.problems(checker) == []


def test_the_tour_succeeds_on_every_route(tour, checker):
    visited = {(call.method, checker.route(call.method, call.path)) for call in tour.gh.calls if call.status < 400}
    visited.remove(("POST", None))  # the web page that takes a manifest
    assert visited == {(route.method, route.template) for route in ROUTES}


def test_the_tour_causes_every_webhook(tour):
    sent = {(each.event, each.payload.get("action", "-")) for each in tour.gh.outbox}
    assert sent == {(event, action) for event, actions in WEBHOOKS.items() for action in actions.split()}


def test_enterprise_server_keeps_to_its_own_descriptions():
    with touring(prefix="/api/v3", enterprise=True) as t:
        visit_everything(t)
    assert t.problems(Checker("ghes-3.19")) == []


def test_a_deleted_fork_is_the_one_departure(checker):
    """GitHub sends null for a deleted fork, though its REST description does not allow that."""
    with touring() as t:
        pull = t.repo.open_pull("alice")
        pull.delete_fork()
        t.get(f"{R}/pulls/{pull.number}")
        t.get(f"{R}/actions/runs/{pull.run('CI').id}")
    assert [problem.partition(" 200.")[2] for problem in t.problems(checker)] == [
        "head_repository: None is not of type object",
        "head.repo: None is not of type object",
    ]
