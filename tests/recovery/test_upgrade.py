"""Kill a release in the middle of its work, and start this code on its data folder."""

import json
import subprocess
from pathlib import Path

import pytest
import requests
from redis import Redis

from bot.core.model.state import FORMAT_VERSION
from bot.sandbox.github import GitHub
from bot.sandbox.jenkins import Jenkins
from bot.store import keys
from bot.store.queue.scheduler import open_queue
from bot.store.records.build_records import Record
from bot.store.redis.private_server import socket_url
from tests.chaos import building, builds_of, drain, has_passed, new_command, new_project, settings_for
from tests.pages import BROKEN, BROKEN_LOG, FLAKY, text_of
from tests.processes import runci, wait_for
from tests.systems import LOG
from tests.world import AUTHOR, MAINTAINER, SECRET, bot_comments, reply_to, rows

RELEASES = {"c486a88": 1, "10e7175": 2}  # with the format that each writes


def checked_out(commit, folder):
    archive = subprocess.run(["git", "archive", commit], cwd=Path(__file__).parents[2], capture_output=True)
    if archive.returncode:
        pytest.skip(f"this copy's git history doesn't go back to {commit}")
    folder.mkdir()
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    return folder


def stored_formats(folder, commands):
    subjects = [keys.Subject(command.pull.repo.id, command.pull.number) for command in commands]
    with Redis.from_url(socket_url(folder / "runci-data")) as redis:
        return {json.loads(redis.get(keys.state(subject)))["version"] for subject in subjects}


def wait_for_row(command, word):
    def shown():
        return any(word in rows(reply).get(command.job, "") for reply in bot_comments(command.pull))

    wait_for(shown, lambda: f"{word!r} in {[reply.body for reply in bot_comments(command.pull)]}")


def ask(command):
    return command.pull.comment(AUTHOR, f"@bot run ci [{command.job}]")


@pytest.mark.parametrize("release", RELEASES)
def test_held_running_and_approved_work_goes_on(release, tmp_path):
    old_code = checked_out(release, tmp_path / "release")
    with GitHub() as github, Jenkins() as jenkins:
        project = new_project(github, jenkins, "widget")
        running = [new_command(project, job) for job in ("unit", "edge", "gpu", "benchmark")]
        held, approved = new_command(project, "gpu"), new_command(project, "benchmark")
        commands, settings = [*running, held, approved], settings_for(github, jenkins) | {"RUNCI_WORKERS": 1}

        with runci("serve", tmp_path, PYTHONPATH=old_code, **settings) as old:
            old.wait_until_ready()
            github.connect(f"http://127.0.0.1:{old.port}/webhook", SECRET)
            github.deliver_in_background()
            for command in running:
                command.write()
            ask(held)
            approval = approved.pull.comment(MAINTAINER, f"@bot ok to test {approved.pull.head}")
            for command in running:
                wait_for_row(command, "⏳")
            wait_for_row(held, "held until a maintainer approves")
            wait_for(lambda: reply_to(approval), "the answer to the approval")
            assert stored_formats(tmp_path, commands) == {RELEASES[release]}
        # Leaving the block sends SIGKILL.

        with runci("serve", tmp_path, **settings) as new, building([project.repo], [c.jenkins_job for c in commands]):
            new.wait_until_ready()
            ask(approved)
            wait_for_row(approved, "passed")
            assert not builds_of(held)
            held.pull.comment(MAINTAINER, f"@bot ok to test {held.pull.head}")
            assert drain(tmp_path, commands), new.output()
            assert stored_formats(tmp_path, commands) == {FORMAT_VERSION}
            assert not new.events("step failed") + new.events("visit abandoned")

    for command in commands:
        assert builds_of(command) == {command.job: 1}
        assert has_passed(command)
    # The two approvals have an answer each.
    assert [len(bot_comments(command.pull)) for command in commands] == [1, 1, 1, 1, 2, 2]


def test_a_queued_job_that_names_a_releases_function_is_replaced_quietly(github, start, new_world):
    world = new_world()
    url, pull = world.settings.redis_url.get_secret_value(), github.repo("acme/widget").open_pull(AUTHOR)
    web = start("web", url)
    web.wait_until_ready()
    github.connect(f"http://127.0.0.1:{web.port}/webhook", SECRET)
    comment = pull.comment(AUTHOR, "@bot help")
    github.deliver()
    queue = open_queue(world.redis)
    for job in queue.jobs:
        job.func_name = "workers.job.look_at"
        job.save()
    assert queue.count
    world.redis.hset(queue.enqueue("workers.job.look_at").key, "data", b"damaged")

    worker = start("worker", url)
    wait_for(lambda: reply_to(comment), worker.output)
    assert "look_at" not in worker.output() and not queue.failed_job_registry.count


def test_a_releases_green_pull_request_is_indexed_and_followed_with_no_push(tmp_path):
    old_code = checked_out("10e7175", tmp_path / "release")
    with GitHub() as github, Jenkins() as jenkins:
        repo, settings = github.repo("acme/widget"), settings_for(github, jenkins) | {"RUNCI_WORKERS": 1}
        repo.write_file(".github/runci.yml", "summary: true")
        repo.workflow("CI", "ci.yml", ["lint"])

        def shows(state):
            return lambda: "runci/summary" in pull.statuses and pull.statuses["runci/summary"].state == state

        with runci("serve", tmp_path, PYTHONPATH=old_code, **settings) as old:
            old.wait_until_ready()
            github.connect(f"http://127.0.0.1:{old.port}/webhook", SECRET)
            github.deliver_in_background()
            pull = repo.open_pull(AUTHOR)
            pull.finish()
            wait_for(lambda: shows("success")() and bot_comments(pull), old.output)
            with Redis.from_url(socket_url(tmp_path / "runci-data")) as redis:
                subject, subscriptions = keys.Subject(repo.id, pull.number), keys.subscriptions(repo.id, pull.head)

                def is_forgotten():  # as after 16 quiet days
                    is_idle = redis.zscore(keys.LEASES, str(subject)) is None
                    return is_idle and redis.zrem(keys.DUE, str(subject)) and redis.delete(subscriptions)

                wait_for(is_forgotten, "the pull request to be idle")

        with runci("serve", tmp_path, **settings) as new, Redis.from_url(socket_url(tmp_path / "runci-data")) as redis:
            new.wait_until_ready()
            wait_for(lambda: redis.exists(subscriptions), new.output)
            pull.run("CI").rerun()
            pull.finish(["lint"])
            wait_for(shows("failure"), new.output)
            assert json.loads(redis.get(keys.state(subject)))["version"] == FORMAT_VERSION
    assert len(bot_comments(pull)) == 1


def test_the_pages_show_what_a_release_recorded(tmp_path):
    old_code = checked_out("10e7175", tmp_path / "release")
    with GitHub() as github, Jenkins() as jenkins:
        repo, settings = github.repo("acme/widget"), settings_for(github, jenkins) | {"RUNCI_WORKERS": 1}
        repo.grant(MAINTAINER, "write")
        repo.workflow("CI", "ci.yml", ["lint", "unit"], on=["pull_request", "push"], push_branches="main")
        url = f"http://127.0.0.1:{settings['PORT']}"

        def recorded():
            with Redis.from_url(socket_url(tmp_path / "runci-data")) as redis:
                record = Record(redis, repo.id)
                return sum(len(record.outcomes(job)) for job in record.jobs())

        def page(path=""):
            return text_of(requests.get(f"{url}/r/acme/widget{path}", timeout=30).text)

        with runci("serve", tmp_path, PYTHONPATH=old_code, **settings) as old:
            old.wait_until_ready()
            github.connect(f"{url}/webhook", SECRET)
            github.deliver_in_background()
            pull = repo.open_pull(MAINTAINER, fork=False)
            pull.finish(["unit"], log=LOG)
            wait_for(lambda: recorded() == 2, old.output)
            pull.run("CI").rerun()
            pull.finish()
            wait_for(lambda: recorded() == 4, old.output)
            broke = repo.push()
            repo.runs[-1].finish(["unit"], log=BROKEN_LOG)
            wait_for(lambda: recorded() == 6, old.output)

        github.fail("GET", "/logs$", 410, times=None)  # so that the tests' names can come only from Redis
        with runci("serve", tmp_path, RUNCI_PUBLIC_URL=url, **settings) as new:
            new.wait_until_ready()
            wait_for(lambda: f"{BROKEN} Fails in CI / unit since at least {broke[:7]}" in page(), page)
            wait_for(lambda: f"{FLAKY} flaky" in page("/tests"), lambda: page("/tests"))
            assert not new.events("step failed")
