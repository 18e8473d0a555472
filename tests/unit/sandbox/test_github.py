"""The behaviours of the GitHub stand-in that other tests lean on."""

import hmac
import json
import queue
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs

import jwt
import pytest
import requests
from github import Auth, Github

from bot.sandbox.github import GitHub
from bot.sandbox.server import Response, Server


class Clock:
    now = 1_800_000_000

    def __call__(self):
        return self.now


class Receiver(Server):
    def __init__(self):
        super().__init__(time.time, "")
        self.received = queue.Queue()

    def answer(self, request):
        self.received.put(request)
        return Response(202)


@pytest.fixture
def gh():
    with GitHub(Clock(), prefix="/api/v3") as gh:
        yield gh


@pytest.fixture
def pull(gh):
    repo = gh.repo("acme/widget")
    repo.workflow("CI", "ci.yml", ["lint", "build", "test"], needs={"test": ["build"]})
    return repo.open_pull("alice")


def call(gh, method, path, token=None, headers=None, **options):
    url = gh.url + (path if path.startswith("/") else f"/repos/acme/widget/{path}")
    headers = {"Authorization": f"Bearer {token or gh.token}", **(headers or {})}
    return requests.request(method, url, headers=headers, allow_redirects=False, **options)


def test_pygithub_pages_through_a_list_as_an_app(gh, pull):
    for n in range(65):
        pull.comment("bob", str(n))
    auth = Auth.AppAuth(gh.app_id, gh.app_key).get_installation_auth(pull.repo.installation_id)
    with Github(base_url=gh.url, auth=auth, lazy=True, seconds_between_requests=0, seconds_between_writes=0) as client:
        issue = client.get_repo("acme/widget").get_issue(1)
        assert [comment.body for comment in issue.get_comments()] == [str(n) for n in range(65)]
        author = issue.create_comment("Hello").user
    assert (author.login, author.type) == ("bot[bot]", "Bot")
    assert [each.query.get("page") for each in gh.calls if each.method == "GET"] == [None, "2", "3"]


def test_installation_tokens_are_confined_and_expire(gh, pull):
    def mint(lifetime):
        now = int(time.time())
        signed = jwt.encode({"iss": str(gh.app_id), "iat": now - 60, "exp": now + lifetime}, gh.app_key, "RS256")
        return call(gh, "POST", f"/app/installations/{pull.repo.installation_id}/access_tokens", signed)

    gh.repo("other/thing").private = True
    assert [mint(lifetime).status_code for lifetime in (-5, 3600)] == [401, 401]
    token = mint(300).json()["token"]
    statuses = [call(gh, "GET", path, token).status_code for path in ("pulls/1", "/repos/other/thing", "/user")]
    assert statuses == [200, 404, 403]
    gh.expire_tokens()
    assert call(gh, "GET", "pulls/1", token).status_code == 401


def test_a_304_is_free_and_the_quota_returns_at_its_reset(gh, pull):
    gh.quota_remaining = 2
    unchanged = {"If-None-Match": call(gh, "GET", "pulls/1").headers["etag"]}
    assert call(gh, "GET", "pulls/1", headers=unchanged).status_code == 304
    pull.push()
    assert call(gh, "GET", "pulls/1", headers=unchanged).status_code == 200
    refused = call(gh, "GET", "pulls/1")
    assert (refused.status_code, refused.headers["x-ratelimit-remaining"]) == (403, "0")
    gh.clock.now = int(refused.headers["x-ratelimit-reset"])
    assert call(gh, "GET", "pulls/1").status_code == 200


def as_app(gh, method, path):
    now = int(time.time())
    return call(gh, method, path, jwt.encode({"iss": str(gh.app_id), "iat": now, "exp": now + 60}, gh.app_key, "RS256"))


def new_token(gh, owner):
    return as_app(gh, "POST", f"/app/installations/{gh.installations[owner]}/access_tokens")


def has_quota_headers(response):
    return any(name.startswith("x-ratelimit") for name in response.headers)


def test_each_installation_has_its_own_quota_and_the_app_itself_uses_none(gh, pull):
    gh.repo("other/thing")
    gh.quota_remaining = 1
    ours, theirs = (new_token(gh, owner).json()["token"] for owner in ("acme", "other"))
    allowed, refused = (call(gh, "GET", "pulls/1", ours) for _ in range(2))
    assert (allowed.status_code, refused.status_code, refused.headers["x-ratelimit-used"]) == (200, 403, "5000")
    assert f"rate limit exceeded for installation ID {pull.repo.installation_id}." in refused.json()["message"]
    assert call(gh, "GET", "/repos/other/thing", theirs).status_code == 200
    minted = new_token(gh, "acme")
    assert minted.status_code == 201 and not has_quota_headers(minted)
    assert call(gh, "GET", "pulls/1", minted.json()["token"]).status_code == 403


def test_a_suspended_installation_is_listed_but_can_do_nothing(gh, pull):
    token = new_token(gh, "acme").json()["token"]
    gh.suspend("acme")
    gh.clock.now += 60
    [listed] = as_app(gh, "GET", "/app/installations").json()
    assert listed["suspended_at"] == "2027-01-15T08:00:00Z" and listed["suspended_by"]
    minted, used = new_token(gh, "acme"), call(gh, "GET", "pulls/1", token)
    assert (minted.status_code, minted.json()["message"]) == (403, "This installation has been suspended")
    assert used.status_code == 403 and "suspended your access" in used.json()["message"] and not has_quota_headers(used)
    gh.suspend("acme", False)
    assert call(gh, "GET", "pulls/1", token).status_code == 200


def test_revoked_credentials_are_refused_until_restored(gh, pull):
    for revoked, status in (True, 401), (False, 200):
        gh.revoke_token(revoked)
        gh.revoke_app_key(revoked)
        answer = call(gh, "GET", "pulls/1")
        assert answer.status_code == as_app(gh, "GET", "/app").status_code == status
        assert has_quota_headers(answer) != revoked


@pytest.mark.parametrize(("when", "comments"), [("before", 0), ("after", 1)])
def test_faults_strike_before_or_after_the_effect(gh, pull, when, comments):
    gh.fail("POST", "/comments$", status=0, when=when)
    with pytest.raises(requests.ConnectionError):
        call(gh, "POST", "issues/1/comments", json={"body": "Hi"})
    assert len(pull.comments) == comments
    assert call(gh, "POST", "issues/1/comments", json={"body": "Hi"}).status_code == 201


def test_hanging_healing_and_intercepting(gh, pull):
    gh.fail("GET", "pulls", times=None, hang=60)
    with pytest.raises(requests.Timeout):
        call(gh, "GET", "pulls/1", timeout=0.05)
    gh.heal()
    gh.intercept = lambda method, path, when: 503 if when == "after" else None
    assert call(gh, "POST", "issues/1/labels", json=["gpu"]).status_code == 503
    assert pull.labels == ["gpu"]


def test_webhooks_are_signed_snapshots(gh, pull):
    with Receiver() as receiver:
        gh.connect(receiver.url + "/hook", "secret", form=True)
        pull.edit_comment(pull.comment("bob", "first"), "second")
        delivery = gh.outbox[0]
        assert gh.deliver() == [202, 202]
        request = receiver.received.get_nowait()
        signature = hmac.digest(b"secret", request.body.encode(), "sha256").hex()
        assert request.headers["X-Hub-Signature-256"] == f"sha256={signature}"
        assert json.loads(parse_qs(request.body)["payload"][0])["comment"]["body"] == "first"
        receiver.fail("POST", "/hook", status=0)
        assert gh.send(delivery) == 0


def test_background_delivery(gh, pull):
    with Receiver() as receiver:
        gh.connect(receiver.url + "/hook", "secret", app=True)
        gh.deliver_in_background()
        pull.comment("bob", "Hi")
        assert receiver.received.get(timeout=10).body["installation"] == {"id": pull.repo.installation_id}


def test_a_partial_rerun_copies_the_untouched_jobs(gh, pull):
    run = pull.run("CI")
    assert [job.name for job in run.jobs] == ["lint", "build"]
    pull.finish(failed=["build"])
    lint, build, test = run.jobs
    assert (run.conclusion, test.conclusion) == ("failure", "skipped")
    assert call(gh, "POST", f"actions/jobs/{build.id}/rerun").status_code == 201
    assert "already running" in call(gh, "POST", f"actions/runs/{run.id}/rerun").text
    pull.finish()
    assert (run.attempt, run.conclusion, run.actor, run.triggering_actor) == (2, "success", "alice", "bot")
    assert [run.executions(name) for name in ("lint", "build", "test")] == [1, 2, 1]
    assert run.job("lint").id != lint.id
    assert run.job("lint").started_at == lint.started_at
    assert run.job("build").started_at > build.started_at
    assert call(gh, "GET", f"actions/runs/{run.id}/jobs?filter=all").json()["total_count"] == 6
    assert "current attempt" in call(gh, "POST", f"actions/jobs/{build.id}/rerun").text
    gh.clock.now += 31 * 24 * 3600
    assert "over a month ago" in call(gh, "POST", f"actions/runs/{run.id}/rerun").text


def test_only_one_of_many_simultaneous_reruns_is_accepted(gh, pull):
    pull.finish()
    path = f"actions/runs/{pull.run('CI').id}/rerun"
    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(lambda _: call(gh, "POST", path).status_code, range(8))) == [201] + [403] * 7


def test_a_slow_cancel_names_who_asked(gh, pull):
    gh.slow_cancel, run = True, pull.run("CI")
    assert call(gh, "POST", f"actions/runs/{run.id}/cancel").status_code == 202
    assert run.status == "queued"
    run.cancel()
    (note,) = call(gh, "GET", f"check-runs/{run.job('lint').id}/annotations").json()
    assert (run.conclusion, note["message"]) == ("cancelled", "The run was canceled by @bot.")


def test_approval_and_label_runs(gh, pull):
    pull.repo.workflow("GPU", "gpu.yml", ["gpu"], on=["labeled"], label="gpu")
    pull.add_label("maria", "gpu")
    pull.add_label("maria", "docs")
    assert (pull.run("GPU").conclusion, pull.run("GPU").actor, pull.job("gpu").status) == ("skipped", "maria", "queued")
    run = pull.repo.open_pull("newcomer", needs_approval=True).run("CI")
    assert (run.status, run.conclusion, run.jobs) == ("completed", "action_required", [])
    call(gh, "POST", f"actions/runs/{run.id}/approve")
    assert [job.status for job in run.jobs] == ["queued", "queued"]


def test_logs_stream_from_a_link_that_refuses_credentials(gh, pull):
    pull.job("lint").finish("failure", log=lambda: iter([b"one\n", b"", b"two\n"]))
    link = call(gh, "GET", f"actions/jobs/{pull.job('lint').id}/logs").headers["location"]
    assert requests.get(link).text == "one\ntwo\n"
    assert requests.get(link, headers={"Authorization": f"token {gh.token}"}).status_code == 401


def test_contents_and_history_follow_commits(gh, pull):
    before, head = pull.repo.push(), pull.push(contents={"docs/a.md": "Hi"})
    assert call(gh, "GET", f"contents/docs/a.md?ref={head}").status_code == 200
    assert call(gh, "GET", "contents/docs/a.md").status_code == 404
    merged = pull.merge("maria")
    assert call(gh, "GET", "contents/docs/a.md").status_code == 200
    pairs = (before, merged), (merged, before), (merged, "main"), (head, merged)
    statuses = [call(gh, "GET", f"compare/{a}...{b}").json()["status"] for a, b in pairs]
    assert statuses == ["ahead", "behind", "identical", "diverged"]
