"""What an author and an operator do with real `runci` processes."""

import hmac
import html

import requests

from tests.processes import runci, wait_for
from tests.world import AUTHOR, SECRET, bot_comments, reply_to, rows

ADMIN_TOKEN = "the-admin-token"


def failed_pull(github):
    pull = github.repo("acme/widget").open_pull(AUTHOR)
    pull.finish(failed=["unit"])
    return pull


def connect(github, web):
    web.wait_until_ready()
    github.connect(f"http://127.0.0.1:{web.port}/webhook", SECRET)


def ask(github, pull, status=202):
    comment = pull.comment(AUTHOR, "@bot run ci [unit]")
    assert github.send(github.outbox.pop()) == status
    return comment


def see_through(github, comment):
    wait_for(lambda: (reply := reply_to(comment)) and "CI triggered" in reply.body, "the reply")
    comment.issue.finish()
    github.deliver()
    wait_for(lambda: "passed" in reply_to(comment).body, "the result")


def assert_done_once(comment):
    assert comment.issue.run("CI").executions("unit") == 2  # the one that failed, and ours
    (reply,) = bot_comments(comment.issue)
    assert rows(reply)["unit"].startswith("✅ passed")


def get(web, path):
    # The first page waits for the pages' process to start, which is slow on a busy machine.
    seconds = 10 if path in ("/healthz", "/readyz", "/metrics") else 60
    return requests.get(f"http://127.0.0.1:{web.port}{path}", auth=("", ADMIN_TOKEN), timeout=seconds)


def pages_pid(web):
    wait_for(lambda: get(web, "/dashboard").ok, web.output)
    return web.pids("pages")[-1]


def post(web, event, body, chunked=False):
    signature = hmac.digest(SECRET.encode(), body, "sha256").hex()
    headers = {"X-GitHub-Event": event, "X-Hub-Signature-256": f"sha256={signature}"}
    data = iter([body]) if chunked else body
    return requests.post(f"http://127.0.0.1:{web.port}/webhook", data, headers=headers, timeout=20)


def dashboard(web):
    return html.unescape(get(web, "/dashboard").text)


def metric(web, name):
    (line,) = (line for line in get(web, "/metrics").text.splitlines() if line.startswith(f"{name} "))
    return float(line.split()[1])


def doctor_on_redis(folder, url, **variables):
    """Run `runci doctor`, and return its section on Redis and the workers."""
    with runci("doctor", folder, REDIS_URL=url, **variables) as doctor:
        doctor.wait()
        return doctor.output().partition("Redis and workers\n")[2].partition("\nGitHub\n")[0]
