import pytest

from bot.core.triage.flaky.history import flakes_in
from tests.marks import slow
from tests.systems import LOG
from tests.world import AUTHOR, MAINTAINER, bot_comments, rows

MXNET = [
    "centos-cpu",
    "centos-gpu",
    "clang",
    "edge",
    "miscellaneous",
    "sanity",
    "unix-cpu",
    "unix-gpu",
    "website",
    "windows-cpu",
    "windows-gpu",
]


def edge(world, result="FAILURE", config="", **project):
    """Open a pull request whose Actions jobs passed and whose Jenkins job `edge` has been built once."""
    world.configure(f"jobs:\n  edge: {{jenkins: validation/edge}}\n{config}")
    pull = world.open(failed=[])
    job = world.jenkins.project("validation/edge", world.repo, **project).discover(pull)
    if result:
        job.run(result)
    return pull, job


@pytest.mark.slow
@pytest.mark.parametrize(
    "project",
    [{}, {"parameters": True}, {"suffixes": ("-head", "-merge")}, {"suffixes": ("-head",)}],
    ids=str,
)
def test_a_build_is_followed_from_the_queue_to_its_real_end(world, project):
    pull, job = edge(world, **project)
    reply = world.say(pull, AUTHOR, "@bot run ci [ci/jenkins/validation/edge]")
    assert "CI triggered" in reply.body
    assert rows(reply)["edge"].startswith("⏳ queued")
    build = job.start()
    build.result = "SUCCESS"  # Jenkins shows a result before the end, which may still get worse
    world.wait(400)
    assert rows(reply)["edge"].startswith("⏳ started at")
    assert "[#2](" in reply.body
    build.finish("UNSTABLE", seconds=7500)
    world.wait(31)
    assert rows(reply) == {"edge": "❌ failed after 2 hr 5 min (attempt 2)"}
    assert job.requests == 1


def test_a_build_is_found_after_its_queue_item_has_vanished(world):
    pull, job = edge(world)
    reply = world.say(pull, AUTHOR, "@bot run ci")
    job.run()
    world.clock.now += 600
    world.settle()
    assert rows(reply)["edge"].startswith("✅ passed")


@pytest.mark.slow
def test_eleven_projects_and_eight_reruns(new_world):
    world = new_world()
    world.configure("jobs:\n" + "".join(f"  {name}: {{jenkins: mxnet-validation/{name}}}\n" for name in MXNET))
    pull = world.open()
    jobs = {name: world.jenkins.project(f"mxnet-validation/{name}", world.repo).discover(pull) for name in MXNET}
    for name, job in jobs.items():
        job.run("FAILURE" if "gpu" in name or name == "unix-cpu" else "SUCCESS")
    conversation = [
        (AUTHOR, "run ci [centos-gpu, unix-cpu, unix-gpu, windows-gpu]", 4, ["unix-cpu", "unix-gpu", "windows-gpu"]),
        (AUTHOR, "run ci [unix-cpu, unix-gpu]", 2, ["unix-gpu"]),
        (AUTHOR, "run ci [unix-gpu,windows-gpu]", 2, ["unix-gpu"]),
        (MAINTAINER, "run ci [all]", 11, ["unix-cpu", "edge"]),
        (AUTHOR, "run ci[edge]", 1, []),
        (AUTHOR, "run ci [unix-cpu]", 1, ["unix-cpu"]),
        (MAINTAINER, "run ci [unix-*]", 2, ["unix-cpu"]),
        (AUTHOR, "run ci", 1, []),
    ]
    for login, command, count, failing in conversation:
        reply = world.say(pull, login, f"@bot {command}")
        queued = [name for name, job in jobs.items() if job.queued]
        assert len(queued) == count
        for name in queued:
            jobs[name].run("FAILURE" if name in failing else "SUCCESS")
        world.wait(31)
        assert {name: state[0] for name, state in rows(reply).items()} == {
            name: "❌" if name in failing else "✅" for name in queued
        }
    assert sum(job.requests for job in jobs.values()) == 24
    assert sum("CI triggered" in comment.body for comment in bot_comments(pull)) == 8
    assert all(state[0] == "✅" for state in rows(world.say(pull, AUTHOR, "@bot status")).values())


def test_failed_covers_both_systems_in_one_reply(world):
    pull, job = edge(world)
    pull.run("CI").rerun()
    pull.finish(failed=["lint"])
    reply = world.say(pull, AUTHOR, "@bot run ci [failed]")
    pull.finish()
    job.run()
    world.wait(31)
    assert {name: state[0] for name, state in rows(reply).items()} == {"lint": "✅", "edge": "✅"}


@pytest.mark.parametrize("running", [False, True])
def test_builds_that_jenkins_began_are_seen_joined_and_cancelled(world, running):
    pull, job = edge(world, result=None)
    job.start() if running else job.trigger()
    assert rows(world.say(pull, AUTHOR, "@bot status"))["edge"].startswith("⏳")
    joined = world.say(pull, AUTHOR, "@bot run ci [edge]")
    assert rows(joined) == {"edge": "⏳ already running"}
    reply = world.say(pull, AUTHOR, "@bot cancel")
    world.wait(31)
    assert rows(reply)["edge"] == rows(joined)["edge"] == ("🚫 aborted after 6 sec" if running else "🚫 cancelled")
    assert not job.queued
    assert job.requests == 0


def test_a_cancel_catches_a_build_that_is_just_leaving_the_queue(world):
    pull, job = edge(world)
    world.say(pull, AUTHOR, "@bot run ci")

    def leave(method, path, when):
        if "cancelItem" in path and job.queued:
            job.start()

    world.jenkins.intercept = leave
    world.say(pull, AUTHOR, "@bot cancel")
    assert job.builds[-1].result == "ABORTED"


def test_a_push_cancels_our_queued_build(world):
    pull, job = edge(world)
    reply = world.say(pull, AUTHOR, "@bot run ci")
    sha = world.push(pull)
    world.wait(31)
    assert not job.queued
    assert rows(reply) == {"edge": f"🚫 cancelled (superseded by `{sha[:7]}`)"}


@pytest.mark.parametrize("finishes", [False, True])
def test_our_build_of_another_commit_is_stopped_and_counts_for_nothing(world, finishes):
    pull, job = edge(world)
    reply = world.say(pull, AUTHOR, "@bot run ci")
    world.lose_webhooks()
    sha = pull.push()
    build = job.run() if finishes else job.start()
    world.wait(90)
    assert build.result == ("SUCCESS" if finishes else "ABORTED")
    assert rows(reply)["edge"].startswith(f"🚫 no result: the build took another commit, `{sha[:7]}`")
    world.shuffle = list
    assert "maintainer approves" in rows(world.say(pull, AUTHOR, "@bot run ci [edge]"))["edge"]
    assert job.requests == 1


def test_a_build_that_a_person_aborted_has_not_already_run(world):
    pull, job = edge(world, result=None)
    job.start().abort(by="admin")
    assert "maintainer approves" in rows(world.say(pull, AUTHOR, "@bot run ci"))["edge"]


@pytest.mark.slow
def test_each_trouble_has_its_own_words_and_holds_up_nothing(new_world):
    world = new_world(servers=("main", "down", "locked"))
    world.repo.workflow("CI", "ci.yml", ["lint"])
    world.configure(
        """jobs:
  unknown: {jenkins: nope}
  early: {jenkins: early}
  disabled: {jenkins: disabled}
  stuck: {jenkins: stuck}
  down: {jenkins: a, server: down}
  locked: {jenkins: a, server: locked}
  elsewhere: {jenkins: a, server: elsewhere}
"""
    )
    pull = world.open(failed=["lint"])
    early = world.jenkins.project("early", world.repo)
    world.jenkins.project("disabled", world.repo).discover(pull).disabled = True
    stuck = world.jenkins.project("stuck", world.repo).discover(pull)
    world.servers["down"].close()
    world.servers["locked"].token = "rotated"
    reply = world.say(pull, MAINTAINER, "@bot run ci [all]")
    assert pull.run("CI").attempt == 2
    stuck.queued.stuck, stuck.queued.why = True, "There are no nodes with the label gpu"
    world.wait(20)
    for name, words in {
        "unknown": "no project `nope`",
        "early": "not discovered this pull request yet; I will try again",
        "disabled": "disabled in Jenkins",
        "stuck": "stuck in the queue: `There are no nodes with the label gpu`",
        "down": "`down` is down",
        "locked": "rejects the bot's credentials",
        "elsewhere": "no Jenkins server `elsewhere` for this repository",
    }.items():
        assert words in rows(reply)[name]
    job = early.discover(pull)
    world.wait(400)
    assert job.requests == 1
    assert "I gave up" in rows(reply)["down"]
    assert world.jenkins.token not in reply.body


def test_a_repository_can_use_only_the_servers_that_the_operator_gave_it(world):
    world.repo = world.gh.repo("other/thing")
    world.repo.grant(MAINTAINER, "write")
    pull, _ = edge(world)
    assert "no Jenkins server `main`" in world.say(pull, MAINTAINER, "@bot run ci [edge]").body
    assert world.jenkins.calls == []


def test_failed_does_not_call_an_unreachable_server_green(world):
    pull, _ = edge(world)
    world.jenkins.close()
    assert "I can't tell whether these failed" in world.say(pull, AUTHOR, "@bot run ci").body


def test_a_job_that_was_asked_for_during_an_outage_is_built_anew(world):
    pull, job = edge(world)
    world.jenkins.fail("GET", "", times=None)
    reply = world.say(pull, AUTHOR, "@bot run ci [edge]")
    world.jenkins.heal()
    world.wait(10)
    assert job.requests == 1
    assert "CI triggered" in reply.body


@pytest.mark.parametrize(
    ("notify", "result", "anew"),
    [
        slow("never", "FAILURE", False),
        ("failure", "SUCCESS", False),
        ("failure", "FAILURE", True),
        slow("always", "SUCCESS", True),
    ],
)
def test_notify_posts_the_finished_reply_anew(world, notify, result, anew):
    pull, job = edge(world, config=f"notify: {notify}")
    first = world.say(pull, AUTHOR, "@bot run ci")
    job.run(result)
    world.wait(60)
    [last] = [comment for comment in bot_comments(pull) if "CI triggered" in comment.body]
    assert (last.id != first.id) == anew
    assert " after 1 min" in last.body


def test_a_failure_before_checkout_belongs_to_the_commit_of_its_time(world):
    pull, job = edge(world, result=None)
    job.start(checkout=False).finish("FAILURE")
    assert rows(world.say(pull, AUTHOR, "@bot status"))["edge"].startswith("❌")
    world.push(pull)
    assert rows(world.say(pull, AUTHOR, "@bot status"))["edge"] == "➖ not run"


def test_a_request_on_the_new_head_is_not_cancelled_with_the_old_queue_item(world):
    pull, job = edge(world)
    world.say(pull, MAINTAINER, "@bot run ci")
    pull.push()
    world.gh.outbox.clear()
    reply = world.say(pull, MAINTAINER, f"@bot ok to test {pull.head}\n@bot run ci [edge]")
    world.wait(5)
    assert job.run().sha == pull.head
    world.wait(31)
    assert rows(reply)["edge"].startswith("✅")
    assert job.requests == 2


@pytest.mark.parametrize(("end", "verdict"), [("lose_agent", "infrastructure"), slow("time_out", "timed out")])
def test_a_lost_agent_and_a_timeout_are_no_abort(world, end, verdict):
    pull, job = edge(world, None)
    getattr(job.start(), end)("[Pipeline] sh\n+ make\n[Pipeline] End of Pipeline\nFinished: ABORTED\n")
    assert f"edge: {verdict}" in world.say(pull, AUTHOR, "@bot why").body


@pytest.mark.parametrize(("suffix", "flakes"), [("", 0), slow("-head", 1)])
def test_a_pass_after_the_base_has_moved_shows_no_flake_unless_the_build_ignores_the_base(world, suffix, flakes):
    pull, job = edge(world, None, suffixes=(suffix,))
    job.run("FAILURE", log=LOG)
    world.repo.push()
    world.say(pull, AUTHOR, "@bot retry")
    job.run()
    world.wait(31)
    failure, _ = outcomes = sorted(world.record.outcomes(":edge:0"), key=lambda outcome: outcome.attempt)
    assert len(flakes_in(outcomes)) == len(world.record.flake_evidence(failure.signature)) == flakes
