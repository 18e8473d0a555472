"""When two logs are one failure: by signature, and by the weaker fingerprint. A model composed these logs."""

import pytest

from tests.unit.triage.test_excerpts import EXIT, log, read, step

SETTINGS = "".join(f"option {name}: on\n" for name in "abcdefghijklmnop")
COUNTS = "".join(f"{label:20}{n}\n" for n, label in enumerate(["Hits", "Misses", "Read errors", "Failed writes"] * 4))
MISSING = "./ci.sh: line 2: {}/pack.sh: No such file or directory"


def fetched(*names):
    return "".join(f"Downloading {name}\n" for name in names) + "packing\n"


@pytest.mark.parametrize(
    "output",
    [
        "Stage docs failed",
        "ERROR: Step docs failed",
        f"the mug has no price\n{SETTINGS}Stages:\nStage docs failed",
        f"the mug has no price\n{COUNTS}",
        "[web] SUMMARY: AddressSanitizer: SEGV cart.c:4 in total\nthe web check failed",
    ],
)
def test_a_summary_or_a_statistic_is_no_signature(output):
    failure = read(step(f"{output}\n{EXIT}"))
    assert failure.lines and (failure.signature, failure.faults) == ("", ())


@pytest.mark.parametrize(
    ("cause", "after"),
    [
        ("cart.lua:3: module 'tax' not found", f"{SETTINGS}Stage docs failed"),
        ("[web] SUMMARY: AddressSanitizer: SEGV cart.c:4 in total", f"{SETTINGS}Stage web failed"),
        ("the mug has no price", f"+ exit 1\n+ cache --stats\n{COUNTS}"),
        ("the mug has no price", "".join(f"Downloading part-{n}\n" for n in range(30))),
    ],
)
def test_routine_output_gives_way_to_the_cause(cause, after):
    assert cause in read(f"{cause}\n{after}").lines


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (fetched("mug", "lid") + "the mug could not be packed", fetched("box") + "the mug could not be packed"),
        ("page a.md: anchor not found",) * 2,
        (MISSING.format("/home/ann/shop/bin"), MISSING.format("/srv/agent-2/bin")),
        (MISSING.format("/tmp/tmp.a1B2c3D4e5"), MISSING.format("/tmp/build-kqzw")),
        (MISSING.format("/srv/workspace/shop"), MISSING.format("/srv/workspace/shop@2")),
        tuple(f"ERROR: Could not find a version for mug==9 (from versions: {known})" for known in ("1.0", "1.1")),
        tuple(f"Error: Cannot find module '{root}/mug.js'" for root in ("/srv/agent-1/shop", "/opt/7/shop")),
    ],
)
def test_one_failure_has_one_signature(first, second):
    assert read(first).signature == read(second).signature != ""


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (MISSING.format("/opt/shop/bin"), MISSING.format("/opt/shop/tools")),
        ("cat: docs/a.md: No such file or directory", "cat: site/a.md: No such file or directory"),
        tuple(f"cart.lua:3: module '{name}' not found\n{SETTINGS}Stage docs failed" for name in ("tax", "vat")),
        tuple(f"Installing {name}\nits script could not be run" for name in ("mug", "lid")),
    ],
)
def test_different_failures_share_no_id(first, second):
    [one], [other] = read(first).faults, read(second).faults
    assert not set(one.ids) & set(other.ids)
    assert read(first).fingerprint != read(second).fingerprint


@pytest.mark.parametrize(
    ("text", "first", "second"),
    [
        ("ERROR: Could not find a version that satisfies mug=={} (from versions: 1.0)", "2.1", "3.0"),
        ("E: Unable to locate package {}", "gcc-12", "gcc-13"),
        ("##[error]The version '{}' was not found", "3.1", "3.6"),
        ("fatal: repository 'https://git.example.org/{}/mug.git/' not found", "ann", "bob"),
        ("Error: the request failed with status code {}", "404", "500"),
        (step("curl: (22) The requested URL returned error: 404", "curl -f https://example.org/{}"), "a.zip", "b.zip"),
    ],
)
def test_what_is_missing_tells_failures_apart(text, first, second):
    one, other = (read(text.replace("{}", name)) for name in (first, second))
    assert "" != one.signature != other.signature != ""
    assert one.fingerprint != other.fingerprint


def test_a_signature_that_lost_its_progress_lines_keeps_the_one_that_was_recorded():
    [fault] = read(fetched("mug", "lid") + "the mug could not be packed").faults
    assert fault.aliases == ("the mug could not be packed [e83b628cc2e2]",)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("/tmp/a1/mug.png is 41 kB too large (0.3s)", "/tmp/b2/mug.png is 44 kB too large (1.9s)"),
        ("the mug is chipped\nthe lid is loose", "the lid is loose\nthe mug is chipped"),
        tuple(
            "".join(f"shelf {name} is full\n" for name in "abcdefghijklmnopqrst") + fetched(*names) + "too heavy"
            for names in (["mug"], ["lid", "box", "jar"])
        ),
        (f"too heavy\n{COUNTS}", "too heavy"),
        ("still too heavy after 1m2.5s", "still too heavy after 58 s"),
        ("no lid for Mug@1b6d35", "no lid for Mug@abcdef12"),
        ("no lid in /tmp/pack-kqzw", "no lid in /tmp/pack-a_8x"),
        ("E0304 10:00:01.1 12 [gw0] too heavy", "E1105 11:22:01.6 7 [gw3] too heavy"),
        tuple("".join(f"FAILED a.py::test_{n} - assert 0\n" for n in range(20)[::order]) for order in (1, -1)),
    ],
)
def test_one_failure_has_one_fingerprint(first, second):
    assert read(first).fingerprint == read(second).fingerprint != ""


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("the mug is chipped", "the lid is loose"),
        tuple(f"=== RUN {name}\nTimeout has been exceeded" for name in ("TestMug", "TestLid")),
        tuple(
            f"the {part} is chipped\n" + "".join(f"Container shop-{name}-1  Removed\n" for name in "abcdefghijklmnop")
            for part in ("mug", "lid")
        ),
        (log("noisy/sphinx"), log("noisy/linkcheck")),
    ],
)
def test_failures_with_no_signature_differ_in_fingerprint(first, second):
    assert not read(first).signature
    assert "" != read(first).fingerprint != read(second).fingerprint != ""


@pytest.mark.parametrize(
    "output",
    [
        "",
        "##[error]The operation was canceled.",
        "Stage docs failed",
        "Downloading mug\nok 1 adds",
        "Segmentation fault",
    ],
)
def test_an_excerpt_that_says_nothing_has_no_fingerprint(output):
    assert read(step(f"{output}\n{EXIT}")).fingerprint == ""
