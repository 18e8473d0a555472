"""Metrics, the audit trail, logs, secrets and owners."""

import re
from pathlib import Path

import pytest
import requests
from prometheus_client.parser import text_string_to_metric_families

from bot.store.records import audit_trail
from bot.web.app import create_app
from tests.world import AUTHOR, MAINTAINER, SECRET, STRANGER, bot_comments

TOKEN = "the-admin-token"


def scrape(client):
    text = client.get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"}).text
    samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    return {":".join((sample.name.removeprefix("runci_"), *sample.labels.values())): sample.value for sample in samples}


@pytest.fixture
def world(new_world):
    world = new_world(admin_token=TOKEN, old_webhook_secret="the-old-secret", owners="Acme")
    world.repo.workflow("CI", "ci.yml", ["lint", "test"])
    return world


@pytest.mark.parametrize("path", ["/metrics", "/dashboard"])
def test_the_operators_pages_need_the_token(world, path):
    def status(**options):
        return requests.get(world.url + path, timeout=10, **options).status_code

    assert status() == status(auth=("admin", "wrong")) == status(headers={"Authorization": "Bearer é"}) == 401
    assert status(auth=("anyone", TOKEN)) == status(headers={"Authorization": f"Bearer {TOKEN}"}) == 200
    assert (
        create_app(world.settings.model_copy(update={"admin_token": None})).test_client().get(path).status_code == 404
    )


def test_commands_reach_the_audit_trail_and_any_web_process_counts_them(world):
    pull = world.open(failed=["lint"])
    world.say(pull, STRANGER, "@bot run ci")
    world.say(pull, AUTHOR, "My password is hunter2. @bot run ci [lint]")
    assert audit_trail.recent(world.redis, 1)[0].outcome == "running"
    pull.finish()
    world.say(pull, AUTHOR, "@bot status")
    world.say(pull, MAINTAINER, "@bot run ci [test]")
    pull.finish(failed=["test"])
    world.say(pull, AUTHOR, "@bot run ci [nothing]")
    assert [(entry.asker, entry.command, entry.outcome) for entry in audit_trail.recent(world.redis, 10)[::-1]] == [
        (STRANGER, "run ci", "not allowed"),
        (AUTHOR, "run ci [lint]", "passed"),
        (AUTHOR, "status", "answered"),
        (MAINTAINER, "run ci [test]", "failed"),
        (AUTHOR, "run ci [nothing]", "not started"),
    ]
    world.write(pull, AUTHOR, "@bot help")
    world.deliver()
    world.clock.now += 40
    figures = scrape(create_app(world.settings, clock=world.clock).test_client())
    assert [figures[f"commands_total:{outcome}"] for outcome in ("passed", "refused", "cancelled")] == [1, 1, 0]
    assert figures["comment_to_trigger_seconds_bucket:1"] == figures["comment_to_trigger_seconds_count"] == 2
    assert figures["backlog"] >= 1
    assert figures["backlog_age_seconds"] >= 40
    assert figures["github_quota_remaining:0"] == world.gh.quota_remaining


def test_deliveries_are_counted_across_web_processes(world):
    pull = world.repo.open_pull(AUTHOR)
    world.gh.outbox.clear()
    pull.comment(AUTHOR, "@bot help")
    world.repo.issue(AUTHOR).comment(AUTHOR, "Thanks")
    world.gh.outbox.append(world.gh.outbox[0])
    world.deliver()
    requests.get(f"{world.url}/metrics", auth=("", TOKEN), timeout=10)
    other = create_app(world.settings).test_client()
    other.post("/webhook", data=b"{}")
    counted = {name: value for name, value in scrape(other).items() if name.startswith("deliveries") and value}
    assert counted == {f"deliveries_total:{name}": 1 for name in ("stored", "duplicate", "ignored", "bad_signature")}


def test_the_docs_and_their_alert_rules_name_only_metrics_that_exist(world):
    world.open()
    served = {name.partition(":")[0] for name in scrape(create_app(world.settings, clock=world.clock).test_client())}
    page = Path(__file__).parents[3] / "docs/operations/monitoring.md"
    named = set(re.findall(r"\brunci_(\w+)", page.read_text()))
    assert named - served == {"comment_to_trigger_seconds"}  # a histogram, whose series have suffixes


def test_the_logs_follow_one_delivery_from_webhook_to_last_edit(world, logs):
    pull = world.open(failed=["lint"])
    world.write(pull, AUTHOR, "@bot run ci")
    guid = world.gh.outbox[0].guid
    world.settle()
    pull.finish()
    world.settle()
    story = [line["event"] for line in logs if line.get("delivery") == guid]
    assert story == ["delivery", "command", "started", "comment written", "comment written"]
    assert not any(secret in str(logs) for secret in (SECRET, TOKEN, world.gh.token))


@pytest.mark.parametrize(("secret", "status"), [(SECRET, 202), ("the-old-secret", 202), ("another", 401)])
def test_both_secrets_work_while_one_replaces_the_other(world, secret, status):
    world.gh.connect(f"{world.url}/webhook", secret)
    world.repo.open_pull(AUTHOR)
    assert world.gh.deliver()[0] == status


def test_other_owners_are_not_served(world):
    world.repo = world.gh.repo("freeloader/thing")
    world.say(world.open(), AUTHOR, "@bot help")
    assert world.gh.calls == []
    assert world.redis.dbsize() == 0


def test_a_pull_request_is_told_of_its_mistakes_in_the_file(world):
    world.configure("greeting: false")
    pull = world.open()
    world.push(pull, contents={".github/runci.yml": "greeting: false\nguard: true\nnotify: allways"})
    [comment] = bot_comments(pull)
    assert all(words in comment.body for words in ("line 3", "`notify`", "did you mean 'always'"))
    world.push(pull, contents={".github/runci.yml": "notify: always"})
    assert bot_comments(pull) == [comment]
    assert "no longer" in comment.body


def test_a_mistake_on_the_base_branch_is_not_the_pull_requests(world):
    world.configure("notify: allways")
    assert bot_comments(world.open()) == []
