"""When an incident begins, what belongs to it, when it ends, and whose turn it is to recover. Times are in minutes."""

from dataclasses import replace

import pytest

from bot.core.incidents import detection, recovery, resolution
from bot.core.incidents.detection import FailedBuild
from bot.core.incidents.incident import AffectedJob, Incident
from bot.core.model.failing_pull import FailingPull, Faults
from bot.core.model.jobs import Build, Job, Result, Target
from bot.core.triage.failure import Failure, Fault
from bot.core.triage.flaky.history import Origin, Outcome, job_id

UNIT = Target("actions", "unit", "ci.yml", "push")
JOB = job_id(UNIT)
NETWORK, TEST = Fault("dns", "no such host", infrastructure="the network"), Fault("pool", "test_pool", is_test=True)
HOUR, DAY = 60, 24 * 60


def outcome(at, result, sha="", on="", began=None, fault=None):
    """A build of commit `sha`, on branch `on` or in a pull request. `began` is when its first attempt did."""
    first_at, origin = 60 * (at if began is None else began), Origin(on or sha, pushed_to=on)
    found = Outcome(f"{at}", "CI / unit", sha or f"c{at}", origin, result, first_at, 60 * at, 60, 1, "")
    return replace(found, faults=fault.ids) if fault else found


def passed(at, **options):
    return outcome(at, Result.PASSED, **options)


def failed(at, fault=TEST, **options):
    return outcome(at, Result.FAILED, fault=fault, **options)


def build(own, fault, history=()):
    return FailedBuild(UNIT, own, Failure(signature=fault.signature, faults=(fault,)), history)


def incident(fault, base="", last=10, end=None, **options):
    """An incident that began at 10. Its job last failed at `last`, and `end` is the pass that ended it."""
    first = failed(10, fault, on=base)
    job = AffectedJob(UNIT, failed(last, fault, on=base), end, end.at if end else 0)
    kind = {"is_infrastructure": bool(fault.infrastructure), "is_shared": not base} | options
    return Incident("id", base, "", (fault.ids,), first, {JOB: job}, first.at, **kind)


@pytest.mark.parametrize(
    ("fault", "history", "now", "expected"),
    [
        pytest.param(TEST, [passed(10, on="main")], 30, [("main", 30)], id="a test"),
        pytest.param(TEST, [failed(10, on="main"), failed(20, on="main")], 30, [("main", 10)], id="since the first"),
        pytest.param(TEST, [failed(10, on="main"), passed(20, on="main")], 30, [("main", 30)], id="anew after a pass"),
        pytest.param(TEST, [failed(40, NETWORK, on="main")], 50, [], id="not the latest build"),
        pytest.param(TEST, [passed(40, on="main")], 50, [("main", 30)], id="slower than its fix"),
        pytest.param(TEST, [passed(40, on="main")], DAY, [], id="fixed long ago"),
        pytest.param(TEST, [passed(40, sha="c30", on="main", began=30)], 50, [], id="passed on a re-run"),
        pytest.param(TEST, [passed(40, on="v1"), passed(41)], 50, [("main", 30)], id="others' builds don't count"),
        pytest.param(TEST, [], 3 * DAY, [("main", 30)], id="found days later"),
        pytest.param(NETWORK, [], 30, [("", 30)], id="infrastructure is an outage"),
        pytest.param(NETWORK, [], 7 * HOUR, [], id="but not hours later"),
    ],
)
def test_what_a_failure_on_the_base_begins(fault, history, now, expected):
    own = build(failed(30, fault, on="main"), fault, history)
    found = detection.with_base_failure([], own, [fault], 60 * now)
    assert [(each.base, each.since / 60) for each in found] == expected
    assert detection.with_base_failure(found, own, [fault], 60 * now) == found


@pytest.mark.parametrize(("is_shared", "now", "expected"), [(True, 30, [(7,)]), (False, 30, []), (True, 2 * DAY, [])])
def test_what_a_failure_of_a_pull_request_begins(is_shared, now, expected):
    first = failed(10) if is_shared else None
    found = detection.with_pull_failure([], build(failed(30), TEST), [TEST], lambda _: first, (7, "main"), 60 * now)
    assert [each.pulls for each in found] == expected


FIX, PASS = passed(20, on="main"), passed(20)


@pytest.mark.parametrize(
    ("known", "own", "history", "belongs"),
    [
        pytest.param(incident(TEST, "main"), failed(5), [], True, id="a base that is slower than the pull request"),
        pytest.param(incident(TEST, "v1"), failed(30), [], False, id="another base"),
        pytest.param(incident(TEST, "main", end=FIX), failed(30, began=15), [], True, id="a merge before the fix"),
        pytest.param(incident(TEST, "main", end=FIX), failed(30), [], False, id="a merge after the fix"),
        pytest.param(incident(NETWORK), failed(5), [], False, id="before the outage"),
        pytest.param(incident(NETWORK), failed(DAY), [], True, id="with no pass since"),
        pytest.param(incident(NETWORK, end=PASS), failed(70), [PASS], True, id="back within the hour"),
        pytest.param(incident(NETWORK, end=PASS), failed(90), [PASS], False, id="back later"),
        pytest.param(incident(NETWORK, last=30), failed(3 * HOUR), [PASS], True, id="back, and with no pass since"),
        pytest.param(incident(NETWORK), failed(3 * HOUR), [PASS], False, id="after a pass that is yet to end it"),
        pytest.param(incident(TEST, end=PASS), failed(30), [PASS], False, id="a newer commit's own test"),
        pytest.param(incident(TEST, end=PASS), failed(30, began=10), [PASS], True, id="a re-run of an old commit"),
        pytest.param(incident(NETWORK, is_shared=False), failed(30), [], True, id="known only from the base"),
        pytest.param(incident(NETWORK, is_shared=False), failed(30), [PASS], False, id="and passed since"),
        pytest.param(incident(NETWORK, is_shared=False), failed(7 * HOUR), [], False, id="and hours old"),
    ],
)
def test_which_failures_belong_to_an_incident(known, own, history, belongs):
    fault = NETWORK if known.is_infrastructure else TEST
    assert bool(detection.incident_of([known], fault, build(own, fault, history), "main")) == belongs


@pytest.mark.parametrize(
    ("known", "history", "expected"),
    [
        pytest.param(incident(TEST, "main"), [FIX], "update", id="a fix"),
        pytest.param(incident(TEST, "main"), [passed(20, sha="c10", on="main", began=10)], "re-run", id="a re-run"),
        pytest.param(incident(TEST, "main"), [PASS, passed(21, on="v1")], "open", id="passes off the base"),
        pytest.param(incident(TEST, "main"), [passed(20, on="main", began=5)], "open", id="an older commit"),
        pytest.param(incident(NETWORK), [PASS], "re-run", id="a pass anywhere"),
        pytest.param(incident(NETWORK, last=30), [PASS], "open", id="a pass before the last failure"),
        pytest.param(incident(NETWORK), [passed(20, began=5)], "re-run", id="an old merge, for infrastructure"),
        pytest.param(incident(TEST), [passed(20, began=5)], "open", id="an old merge, which may lack the cause"),
    ],
)
def test_what_ends_an_incident(known, history, expected):
    after = resolution.with_passes(known, {JOB: history}, 60 * HOUR)
    assert ("open" if after.is_open else "re-run" if after.reruns_help else "update") == expected


@pytest.mark.parametrize(("event", "is_open"), [("push", True), ("schedule", False)])
def test_a_broken_base_waits_for_each_job_but_a_nightly(event, is_open):
    known = incident(TEST, "main")
    jobs = known.jobs | {"other": replace(known.jobs[JOB], target=replace(UNIT, event=event))}
    assert resolution.with_passes(replace(known, jobs=jobs), {JOB: [FIX]}, 60 * HOUR).is_open == is_open


@pytest.mark.parametrize(
    ("listed", "expected"),
    [
        ({"unit (3.12)": Result.PASSED}, True),
        ({"unit": Result.PASSED}, True),
        ({"unit (3.8)": Result.SKIPPED}, False),
        ({"unit": Result.SKIPPED, "lint": Result.PASSED}, False),
        ({}, False),
    ],
)
def test_whether_a_job_is_gone(listed, expected):
    jobs = [Job(replace(UNIT, name=name), name, (Build("1", result),)) for name, result in listed.items()]
    assert resolution.is_gone(AffectedJob(replace(UNIT, name="unit (3.8)"), failed(10)), jobs) == expected


@pytest.mark.parametrize(
    ("known", "is_flaky", "kept_for"),
    [
        (incident(TEST, "main"), False, 14 * DAY),
        (incident(TEST, "main"), True, 0),
        (incident(NETWORK), True, 14 * DAY),
        (incident(NETWORK, is_shared=False), False, 6 * HOUR),
        (incident(NETWORK, end=PASS), False, 3 * DAY + 10),
    ],
)
def test_how_long_an_incident_is_kept(known, is_flaky, kept_for):
    kept = [resolution.is_kept(known, lambda _: is_flaky, 60 * (10 + kept_for) + off) for off in (-1, 0)]
    assert kept == [bool(kept_for), False]


def waiting(first_at, reruns_left=10):
    return FailingPull(
        "", "main", Faults(first_at=first_at, to_recover=(("id", JOB),), reruns_left=reruns_left), (), {}
    )


OVER = incident(NETWORK, end=PASS)


@pytest.mark.parametrize(
    ("known", "pulls", "expected"),
    [
        pytest.param(OVER, {1: waiting(2), 2: waiting(1, 1)}, (2, 3), id="the oldest, at the pace"),
        pytest.param(incident(NETWORK), {1: waiting(2), 2: waiting(1)}, (2, 20), id="a try after ten minutes"),
        pytest.param(incident(NETWORK), {1: waiting(2), 2: waiting(1, 9)}, (1, 20), id="tries go round"),
        pytest.param(incident(NETWORK), {1: waiting(1, 1)}, None, id="the last re-run is kept"),
        pytest.param(incident(NETWORK, tried_at=60 * 190), {1: waiting(1)}, (1, 220), id="less often later"),
        pytest.param(incident(NETWORK, tried_at=60 * 3000), {1: waiting(1)}, (1, 3240), id="four hours at most"),
        pytest.param(replace(OVER, needs_update=True), {1: waiting(1)}, None, id="an old merge can't pass"),
        pytest.param(incident(TEST, "main"), {1: waiting(1)}, None, id="a broken base"),
        pytest.param(replace(OVER, id="other"), {1: waiting(1)}, None, id="a forgotten outage"),
    ],
)
def test_whose_turn_it_is(known, pulls, expected):
    turn = recovery.next_turn([known], pulls, an_hour=20, last_turn_at=0)
    assert (turn and (turn.number, turn.at / 60)) == expected


@pytest.mark.parametrize(
    ("builds", "expected"),
    [("F.F.F.F", True), ("F..FF.Fx.F", True), ("F.F.F", False), (".F.F.F", False), ("FxFxFxF", False)],
)
def test_a_commit_that_fails_alone(builds, expected):
    """F is its own failure, x another's, and a dot a pass elsewhere."""
    *history, own = [passed(at) if each == "." else failed(at, sha=each) for at, each in enumerate(builds, start=10)]
    assert recovery.fails_alone(own, history) == recovery.fails_alone(own, [*history, own]) == expected
