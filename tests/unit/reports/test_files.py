"""Dialects, encodings and archives, and the limits on a stranger's files."""

import io
import random
import tracemalloc
import zipfile

import pytest

from bot.core.triage.reports import jenkins
from bot.core.triage.reports.log_tap import LogTap
from bot.core.triage.reports.report import MAX_FAILED, LeftOut, Report
from bot.sandbox.github.artifacts import zipped
from tests.unit.reports.reading import REAL, UNKNOWN_LOG, case, failure_of, report_of, suite, titles

ONE = suite(case("test_a"))
UPLOADS = [(b"x", 1001), (b"y", 1002), (b"x", 1003)]
GO = "<properties><property name='go.version' value='go1.24'/></properties>"
GO_FAILED = "<testcase classname='m/p' name='TestA'><failure>p_test.go:3: no\n--- FAIL: TestA (0s)</failure></testcase>"
GO_PASSED = "<testcase classname='m/p' name='Test{}'/>"


def one(children, attributes="classname='a.T' name='x'"):
    return suite(f"<testcase {attributes}>{children}</testcase>")


@pytest.mark.parametrize(
    ("content", "failed", "recovered"),
    [
        (one("<failure/>"), ["a.T.x"], []),
        (one("<skipped/><failure message='no'/><error message='nor its teardown'/>"), ["a.T.x", "a.T.x"], []),
        (one("<skipped/>"), [], []),
        (one("", "classname='a.T' name='x' status='failed'"), ["a.T.x"], []),
        (one("", "classname='a.T' name='x' status='notrun' result='suppressed'"), [], []),
        (one("<flakyError><stackTrace>no</stackTrace></flakyError>"), [], ["a.T.x"]),
        (one("<failure/><flakyFailure>no</flakyFailure>"), [], ["a.T.x"]),
        (one("<failure message='no'/><rerunFailure message='again'/>"), ["a.T.x"], []),
        (one("<failure/>", "classname='' name='adds up'"), ["adds up (unit)"], []),
        (one("<failure/>", "classname='adds up' name='cart adds up'"), ["cart adds up"], []),
        (one("<failure/>", "classname='a.test.ts' name='cart &gt; adds'"), ["a.test.ts > cart > adds"], []),
        (one("<error message='exited with error code 1'/>", "name='shop/cart_test'"), ["//shop:cart_test"], []),
        (suite(f"<testsuite name='inner'>{case('test_a')}</testsuite>"), ["t.py::test_a"], []),
        (suite("<error message='no database'/>"), ["unit"], []),
        (suite(case("test_a", tag=""), case("test_a", tag="")), [], []),
        (suite(case("test_a"), case("test_a", tag="")), ["t.py::test_a"], []),
        (suite(GO, GO_FAILED, GO_PASSED.format("A")), [], ["TestA (m/p)"]),
        (suite(GO, GO_FAILED, *map(GO_PASSED.format, "ABB")), ["TestA (m/p)"], []),  # go test -count=2
        ("<coverage><testcase name='x'><failure/></testcase></coverage>", [], []),
    ],
)
def test_dialects(content, failed, recovered):
    failure = failure_of(UNKNOWN_LOG, content)
    assert (titles(failure.faults), titles(failure.recovered), failure.left_out) == (failed, recovered, ())


def test_a_pytest_report_that_a_formatter_has_indented():
    content = one("<failure>self = T\n        &gt; check()\n        E KeyError: 'till'\n    </failure>")
    assert failure_of(UNKNOWN_LOG, content).signature == "a.py::T::x: KeyError: 'till'"


def test_bazels_reason_is_in_its_suites_output():
    target = "<testcase name='shop/cart_test'><error message='exited with error code 1'/></testcase>"
    content = suite(target, "<system-out>Executing tests\nKeyError: 'till'</system-out>")
    assert failure_of(UNKNOWN_LOG, content).signature == "//shop:cart_test: KeyError: 'till'"


@pytest.mark.parametrize(
    ("declared", "codec", "name"),
    [
        ("UTF-8", "utf-8-sig", "test_é"),
        ("UTF-16", "utf-16", "test_é"),
        ("UTF-16", "utf-16-be", "test_é"),
        ("UTF-16", "utf-8", "test_é"),  # as .NET's StringWriter declares it
        ("ISO-8859-1", "latin-1", "test_é"),
        ("Shift_JIS", "shift_jis", "test_合計"),
    ],
)
def test_encodings(declared, codec, name):
    content = f'<?xml version="1.0" encoding="{declared}"?>{suite(case(name))}'.encode(codec)
    assert titles(failure_of(UNKNOWN_LOG, content).faults) == [f"t.py::{name}"]


def test_what_xml_forbids_and_runners_write_is_dropped():
    content = b"\n" + one("<failure>\x1b[31mKeyError\x1b[0m: &#27;[1mtill&#x0;\x07 ?</failure>").encode()
    assert failure_of(UNKNOWN_LOG, content.replace(b"?", b"\xff")).signature == "a.T.x: KeyError: till \ufffd"


def test_files_in_an_archive_are_known_by_their_content():
    others = {"index.html": "<!DOCTYPE html><html><br>", "a.png": b"\x89PNG", "pom.xml": "<project/>", "._a.xml": "\0"}
    report = report_of(zipped({**others, "deep/results": ONE}))
    assert (report.files, len(report.failed), report.left_out) == (1, 1, [])


def bzipped():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("a.xml", ONE)
    return content.getvalue()


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: ONE[:-5], "cut short"),
        (lambda: "", "is empty"),
        (lambda: zipped({"a.xml": "", "b.xml": ONE}), "is empty"),
        (lambda: zipped({"a.xml": ONE})[:-30], "damaged"),
        (bzipped, "compressed"),
        (lambda: '<!DOCTYPE testsuite [<!ENTITY a "aaaa">]><testsuite>&a;</testsuite>', "DTD"),
        (lambda: '<!DOCTYPE testsuite [<!ENTITY a SYSTEM "a.txt">]><testsuite>&a;</testsuite>', "DTD"),
        (lambda: '<?xml version="1.0" encoding="cp0"?><testsuite/>', "encoding"),
        (lambda: "<testsuite failures='2'>" + case("test_a") + "</testsuite>", "counts more"),
        (lambda: "<testsuite>" * 1000, "nests"),
        (lambda: f"<testsuite name='{'a' * 3_000_000}'/>", "too large"),
        (lambda: suite(*(f"<tag{n}/>" for n in range(5000))), "too large"),
    ],
)
def test_a_report_that_is_not_read_whole_leaves_no_signature(make, reason):
    failure = failure_of("FAILED t.py::test_a - TimeoutError: too slow\n", make())
    assert reason in failure.left_out[0] and not failure.signature and titles(failure.faults) == ["t.py::test_a"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: zipped({"a.xml": "<testsuite>" + " " * 201_000_000}), "that I unpack"),
        (lambda: zipped({f"{n}": "" for n in range(10_001)}), "10,000 files"),
        (lambda: zipped({f"{n}": "" for n in range(60_000)}), "10,000 files"),
        (lambda: suite("<testcase/>" * 500_001), "500,000 tests"),
        (lambda: suite(*(case(f"test_{n}") for n in range(MAX_FAILED + 1))), "1,000 failed tests"),
    ],
)
def test_limits(make, reason):
    assert reason in report_of(make()).left_out[0]


def test_a_huge_text_takes_little_memory_and_keeps_both_ends():
    content = zipped({"a.xml": one(f"<failure><![CDATA[first\n{'word ' * 2_000_000}\nlast]]></failure>")})
    tracemalloc.start()
    text = report_of(content).failed[0].problems[0].text
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3_000_000 and text.startswith("first") and text.endswith("last")


def test_damage_anywhere_is_read_or_left_out():
    chance, report = random.Random(0), (REAL / "nextest.xml").read_bytes()
    for whole in (report, zipped({"a.xml": report})) * 150:
        damaged = bytearray(whole)
        damaged[chance.choice((1, -1)) * chance.randrange(150)] = chance.randrange(256)
        read = report_of(bytes(damaged))
        assert read.left_out or len(read.failed) == 3 or not read.files


@pytest.mark.parametrize("content", [b'{"suites": [{"cases": [', b'{"suites": [{"cases": [7]}]}', b"<html>\xff"])
def test_an_odd_answer_from_jenkins_is_left_out(content):
    with pytest.raises(LeftOut):
        jenkins.read(content, Report())


@pytest.mark.parametrize("size", [1, 7, 1000])
def test_uploads_are_found_however_the_log_is_chunked(size):
    log = b"".join(b"Artifact a %s.zip successfully finalized. Artifact ID %d\r\n" % each for each in UPLOADS).strip()
    tap = LogTap()
    assert b"".join(tap.watch(log[at : at + size] for at in range(0, len(log), size))) == log
    assert tap.uploads == {"a x.zip": 1003, "a y.zip": 1002}


@pytest.mark.parametrize("other", ["<!doctype html><html>", "<<<<<<< HEAD", "<?php echo 1;", "<!-- a -- b -->"])
def test_a_file_that_only_starts_like_xml_is_no_damaged_report(other):
    assert not report_of(zipped({"other": other, "a.xml": ONE})).left_out
    assert report_of(zipped({"other.xml": other, "a.xml": ONE})).left_out
