"""What the bot sends, checked against GitHub's description."""

import pytest

from bot.services.github.app.permissions import EVENTS, PERMISSIONS
from bot.store.cache.access_checks import LAG_SECONDS
from tests.checkup import doctor, in_good_order
from tests.contract.checker import Checker
from tests.contract.test_sandbox import WEBHOOKS
from tests.systems import OUTAGE
from tests.viewers import Browser, with_pages
from tests.world import AUTHOR, MAINTAINER


def test_the_bots_calls_are_all_described(new_world):
    world = new_world(app=True)
    world.repo.workflow("CI", "ci.yml", ["a", "b", "c"])
    world.configure("allow: {teams: [acme/ci]}")
    pull = world.open(failed=["a", "b"])
    for body in ("run ci", "run ci [c, nothing]", "run ci [all]"):
        world.say(pull, AUTHOR, f"@bot {body}")
        world.say(pull, MAINTAINER, "@bot status")
        pull.finish()
    world.say(pull, AUTHOR, "@bot run ci [a]")
    world.say(pull, AUTHOR, "@bot cancel")
    world.wait(60)
    assert len(set(world.writes())) >= 6
    assert Checker().calls(world.gh.calls) == []


def routes_called(world, checker):
    assert checker.calls(world.gh.calls) == []
    routes = {(call.method, checker.route(call.method, call.path)) for call in world.gh.calls}
    return {f"{method} {route.removeprefix('/repos/{owner}/{repo}/')}" for method, route in routes if route}


def test_labels_statuses_dispatch_approval_logs_and_catch_up(new_world, checker):
    world = new_world(app=True)
    world.repo.workflow("CI", "ci.yml", ["lint"])
    world.repo.workflow("GPU", "gpu.yml", ["cuda"], on=["labeled"], label="ci/gpu")
    inputs = ["runci_pr", "runci_sha", "runci_id"]
    world.repo.workflow("Bench", "bench.yml", ["measure"], ["workflow_dispatch"], inputs=inputs, run_name="{runci_id}")
    world.configure("""
        jobs: {gpu: {label: ci/gpu, workflow: gpu.yml}, bench: {dispatch: bench.yml, paths: src/**}}
        labels: {status: true}
        summary: true
        reports: junit
    """)
    pull = world.open(needs_approval=True)
    world.say(pull, MAINTAINER, "@bot run ci [all]")
    world.say(pull, MAINTAINER, "@bot run ci [gpu, bench]")
    pull.run("CI").job("lint").upload("junit", {"junit.xml": "<testsuites/>"})
    pull.finish(failed=["lint"])
    world.wait(60)
    world.lose_webhooks()
    world.write(pull, AUTHOR, "@bot status")
    world.wait(300)
    assert routes_called(world, checker) >= {
        "POST issues/{issue_number}/labels",
        "DELETE issues/{issue_number}/labels/{name}",
        "POST statuses/{sha}",
        "POST actions/workflows/{workflow_id}/dispatches",
        "POST actions/runs/{run_id}/approve",
        "GET actions/jobs/{job_id}/logs",
        "GET actions/artifacts/{artifact_id}/{archive_format}",
        "GET issues/comments",
        "GET pulls/comments",
        "GET pulls",
    }


def test_retries_in_the_queue_and_on_a_base(new_world, checker, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    world = in_good_order(new_world(app=True))
    world.configure("summary: true\nretries: {automatic: 1, events: [merge_group, push]}")
    world.repo.workflow("CI", "ci.yml", ["unit"], on=["merge_group", "push"])
    world.open(base="release").enqueue()
    world.repo.push("release")
    for run in world.repo.runs:
        run.finish(["unit"], log=OUTAGE)
    world.wait(130)
    assert [run.attempt for run in world.repo.runs] == [2, 2, 2]
    doctor(world)
    assert routes_called(world, checker) >= {"GET git/matching-refs/{ref}", "GET rules/branches/{branch}"}


def test_an_update_whose_webhook_is_lost(new_world, checker):
    world = new_world(app=True)
    pull = world.open()
    world.repo.push()
    world.shuffle = lambda hooks: [hook for hook in hooks if hook.event == "issue_comment"]
    world.say(pull, AUTHOR, "@bot update branch")
    world.wait(30)
    assert routes_called(world, checker) >= {
        "PUT pulls/{pull_number}/update-branch",
        "GET commits/{ref}",
        "GET activity",
    }


@pytest.mark.parametrize(("app", "hook"), [(True, "/app/hook"), (False, "hooks/{hook_id}")])
def test_doctors_calls(new_world, checker, tmp_path, monkeypatch, app, hook):
    monkeypatch.chdir(tmp_path)
    world = in_good_order(new_world(app=app))
    assert doctor(world).exit_code == 0
    assert routes_called(world, checker) >= {f"GET {hook}/deliveries", "GET /orgs/{org}/teams/{team_slug}"}


def test_the_checks_of_a_viewers_access(new_world, checker):
    """The descriptions omit the sign-in's two addresses, and /repositories/ID, which stands for /repos/OWNER/NAME."""
    world = with_pages(new_world)
    assert Browser(world).status() == 200
    world.repo.make_private()
    world.deliver()
    world.clock.now += LAG_SECONDS
    assert Browser(world).sign_in().status() == 200
    world.gh.calls[:] = [call for call in world.gh.calls if not call.path.startswith("/login/oauth/")]
    for call in world.gh.calls:
        call.path = call.path.replace(f"/repositories/{world.repo.id}", "/repos/acme/widget")
    assert routes_called(world, checker) >= {"GET /user", "GET installation", "GET collaborators/{username}/permission"}


def test_setup_asks_for_what_github_has(checker):
    assert checker.rest.problems(PERMISSIONS, {"$ref": "#/components/schemas/app-permissions"}, "permissions") == []
    assert set(EVENTS) == set(WEBHOOKS) - {"installation", "installation_repositories"}  # Apps get these unasked
