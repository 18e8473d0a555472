"""The checker finds each kind of mistake."""

import pytest

from bot.sandbox.github import Call

R = "/repos/acme/widget"


@pytest.mark.parametrize(
    ("method", "path", "status", "body", "query", "complaint"),
    [
        ("POST", "/actions/runs/1/restart", 201, None, {}, "no such route"),
        ("DELETE", "/pulls/1", 204, None, {}, "no such route"),
        ("POST", "/actions/runs/1/cancel", 200, None, {}, "never answers 200"),
        ("POST", "/actions/runs/1/cancel", 202, {"force": True}, {}, "takes no body"),
        ("GET", "/pulls", 200, None, {"author": "alice"}, "author: no such field"),
        ("GET", "/pulls", 200, None, {"state": "merged"}, "is not one of"),
        ("GET", "/pulls", 200, None, {"per_page": "all"}, "is not of type integer"),
        ("GET", "/issues/comments", 200, None, {"since": "yesterday"}, "is not a timestamp"),
        ("POST", "/issues/1/comments", 201, {}, {}, "body: missing"),
        ("POST", "/issues/1/comments", 201, {"body": "Hi", "pin": True}, {}, "pin: no such field"),
    ],
)
def test_a_wrong_call(checker, method, path, status, body, query, complaint):
    (problem,) = checker.calls([Call(method, R + path, status, body, 0, query)])
    assert complaint in problem


@pytest.mark.parametrize(
    ("path", "body", "complaint"),
    [
        ("/pulls/1", {"head": {"repo": {"owner": {"nickname": "al"}}}}, "nickname: no such field"),
        ("/pulls/1", {"number": True}, "is not of type integer"),
        ("/pulls/1", {"title": None}, "is not of type string"),
        ("/pulls", [{"merged": True}], "merged: no such field"),
        ("/contents/a/b", {"type": "file", "text": "Hi"}, "text: no such field"),
    ],
)
def test_a_wrong_answer(checker, path, body, complaint):
    (problem,) = checker.answer("GET", R + path, 200, body)
    assert complaint in problem


@pytest.mark.parametrize(
    ("event", "payload", "complaint"),
    [
        ("pull_request", {"action": "merged"}, "no such webhook"),
        ("issue_comment", {"action": "created", "issue": {"head_sha": "abc"}}, "head_sha: no such field"),
        ("workflow_job", {"action": "completed", "workflow_job": {"run_id": "1"}}, "is not of type"),
    ],
)
def test_a_wrong_webhook(checker, event, payload, complaint):
    (problem,) = checker.webhook(event, payload)
    assert complaint in problem
