"""RUNCI_LOG_LEVEL, in the supervisor, the web server and the worker."""

from tests.processes import wait_for
from tests.recovery.live import ADMIN_TOKEN, ask, connect, failed_pull, get, see_through
from tests.world import SECRET, reply_to


def test_warning_leaves_a_good_day_silent(github, start):
    serve = start("serve", "", RUNCI_LOG_LEVEL="warning")
    connect(github, serve)
    comment = ask(github, failed_pull(github))
    wait_for(lambda: reply_to(comment), "the reply")

    assert serve.output() == ""


def test_debug_adds_each_request_and_visit_and_no_secret(github, start):
    app = {"RUNCI_GITHUB_TOKEN": "", "RUNCI_APP_ID": github.app_id, "RUNCI_APP_KEY": github.app_key}
    serve = start("serve", "", RUNCI_LOG_LEVEL="DEBUG", **app)
    serve.wait_until_ready()
    github.connect(f"http://127.0.0.1:{serve.port}/webhook", SECRET, app=True)
    see_through(github, ask(github, failed_pull(github)))
    get(serve, "/metrics?token=in-a-query")

    answers = [(line["github_event"], line["answer"]) for line in serve.events("request")]
    assert ("issue_comment", {"status": "stored"}) in answers
    assert serve.events("visit")
    assert "GitHub answered 201 to POST" in serve.output()
    secrets = SECRET, ADMIN_TOKEN, "in-a-query", "sha256=", github.app_key.splitlines()[1], *github.credentials.issued
    assert not [secret for secret in secrets if secret in serve.output()]
