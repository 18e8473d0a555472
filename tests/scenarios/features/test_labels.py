import pytest

from tests.world import AUTHOR, MAINTAINER, STRANGER

WIP, TESTING = "pr-work-in-progress", "pr-awaiting-testing"
RESPONSE, MERGE, REVIEW = "pr-awaiting-response", "pr-awaiting-merge", "pr-awaiting-review"


def label_of(world, pull):
    world.wait(4)
    [label] = [name for name in pull.labels if name != "bug"]
    return label


@pytest.mark.slow
def test_the_label_follows_ci_reviews_and_the_title(unruly):
    world = unruly
    world.configure("labels: {status: true}")
    world.repo.grant("second", "write")
    pull = world.open()
    pull.add_label(MAINTAINER, "bug")
    reviews = []
    for happening, label in [
        (lambda: None, TESTING),
        (lambda: pull.job("lint").finish("failure"), WIP),
        (pull.finish, WIP),
        (lambda: world.say(pull, AUTHOR, "@bot run ci"), TESTING),
        (pull.finish, REVIEW),
        (lambda: pull.review(STRANGER, "changes_requested"), REVIEW),
        (lambda: reviews.append(pull.review(MAINTAINER, "changes_requested")), RESPONSE),
        (lambda: pull.review(MAINTAINER, "commented", "Nearly"), RESPONSE),
        (lambda: pull.review("second", "approved"), RESPONSE),
        (lambda: pull.dismiss(reviews[0]), MERGE),
        (lambda: pull.edit(title="[wip] Rename"), WIP),
        (lambda: pull.edit(title="Swipe and wipe"), MERGE),
        (lambda: pull.edit(draft=True), WIP),
        (lambda: pull.edit(draft=False), MERGE),
        (lambda: pull.set_check("coverage", None), TESTING),
        (lambda: pull.set_check("coverage", "success"), MERGE),
        (lambda: pull.set_status("other-ci", "error"), WIP),
        (pull.push, TESTING),
        (lambda: pull.remove_label(MAINTAINER, TESTING), TESTING),
    ]:
        happening()
        assert label_of(world, pull) == label
    pull.close()
    world.settle()
    assert pull.labels == ["bug"]


def test_a_missing_webhook_is_made_good_and_nothing_is_written_twice(world, idle):
    world.configure(
        "labels: {status: {awaiting-review: needs eyes}}\ntemplate: {Why: any}\nsummary: {required: [lint]}"
    )
    pull = world.open()
    world.lose_webhooks()
    pull.finish()
    world.wait(40)
    assert pull.statuses["runci/template"].state == "failure"  # our own statuses are not CI
    assert pull.labels == ["needs eyes"]
    written = world.writes()
    idle(world, 3600)
    assert world.writes() == written


@pytest.mark.slow
@pytest.mark.parametrize("failed", [[], ["check"]])
def test_runs_that_our_label_causes_never_move_it(unruly, failed):
    world = unruly
    world.configure("labels: {status: true}\njobs: {gpu: {label: ci/gpu, workflow: gpu.yml}}")
    world.repo.workflow("Labelled", "labelled.yml", ["check"], on=["labeled"])
    world.repo.workflow("GPU", "gpu.yml", ["cuda"], on=["labeled"], label="ci/gpu")
    pull = world.open(failed=[])
    for _ in range(3):
        assert label_of(world, pull) == REVIEW
        pull.finish(failed)
    assert len(world.writes("labels")) == 1
    world.say(pull, MAINTAINER, "@bot run ci [gpu]")
    world.wait(10)
    pull.finish(["cuda"])
    world.wait(4)
    assert sorted(pull.labels) == ["ci/gpu", WIP]


@pytest.mark.slow
def test_jenkins_counts_and_its_outage_changes_nothing(world):
    world.configure("labels: {status: true}\njobs: {edge: {jenkins: edge}}")
    project = world.jenkins.project("edge", world.repo)
    pull = world.open()
    build = project.discover(pull).start()
    pull.finish()
    assert label_of(world, pull) == TESTING
    build.finish("FAILURE")
    world.wait(31)
    assert label_of(world, pull) == WIP
    world.jenkins.close()
    world.wait(120)
    assert label_of(world, pull) == WIP


@pytest.mark.slow
@pytest.mark.parametrize(("links_its_run", "rounds", "moves"), [(True, 2, 1), (True, 12, 1), (False, 12, 21)])
def test_a_status_from_a_run_that_our_label_caused_makes_no_loop(world, links_its_run, rounds, moves):
    world.configure("labels: {status: true}")
    world.repo.workflow("Labelled", "labelled.yml", ["check"], on=["labeled"])
    pull = world.open(failed=[])
    for _ in range(rounds):
        run = pull.run("Labelled")
        url = f"https://github.example.org/acme/widget/actions/runs/{run.id}" if links_its_run else None
        for state in ("pending", "success"):
            pull.set_status("label-check", state, target_url=url)
            world.wait(4)
        pull.finish()
    assert len(world.writes("POST.*labels")) == moves
    assert pull.labels == [REVIEW]


def test_asking_a_reviewer_to_look_again_ends_their_request_for_changes(world):
    world.configure("labels: {status: true}")
    pull = world.open(failed=[])
    for step, label in [("review", "response"), ("ask", "review"), ("review", "response")]:
        pull.review(MAINTAINER, "changes_requested") if step == "review" else pull.request_review(MAINTAINER)
        world.wait(10)
        assert pull.labels == [f"pr-awaiting-{label}"]
