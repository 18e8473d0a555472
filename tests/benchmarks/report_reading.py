"""Time and extra memory to read a job's test reports: `python -m tests.benchmarks.report_reading`."""

import io
import json
import time
import tracemalloc
import zipfile

from bot.core.triage import diagnose
from bot.core.triage.reports import artifacts, jenkins
from bot.core.triage.reports.merge import merged
from bot.core.triage.reports.report import LeftOut, Report

TESTS = 100_000
LOG = b"running the suite\n"
TRACE = "    def test_total(cart):\n        cart.add(item)\n" * 20 + "E       assert 3 == 4\n"


def cases(failing_every):
    yield "<testsuites><testsuite name='pytest'>"
    for n in range(TESTS):
        failure = "" if n % failing_every else f"<failure message='assert 3 == 4'>{TRACE}</failure>"
        yield f"<testcase classname='tests.test_m{n // 50}' name='test_total[{n}]' time='0.01'>{failure}</testcase>"
    yield "</testsuite></testsuites>"


def zipped(parts):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive, archive.open("report.xml", "w") as file:
        for part in parts:
            file.write(part.encode())
    return content.getvalue()


def from_jenkins():
    listed = [
        {
            "className": f"shop.unit.Cart{n // 50}Test",
            "name": f"total[{n}]",
            "status": "PASSED" if n % 1000 else "FAILED",
            "errorDetails": None,
            "errorStackTrace": None if n % 1000 else TRACE,
            "flakyFailures": [],
        }
        for n in range(TESTS)
    ]
    return json.dumps({"suites": [{"cases": listed}]}).encode()


SHAPES = {
    "100,000 tests, 100 failed, zipped": (artifacts.read, lambda: zipped(cases(1000))),
    "The same, as a bare file": (artifacts.read, lambda: "".join(cases(1000)).encode()),
    "The same, from Jenkins": (jenkins.read, from_jenkins),
    "100,000 tests, 1,000 failed": (artifacts.read, lambda: zipped(cases(100))),
    "One text of 1 GB": (artifacts.read, lambda: zipped(["<testsuite><error>", *["word " * 200_000] * 1000])),
    "One attribute of 100 MB": (artifacts.read, lambda: zipped(["<testsuite name='", *["a" * 10**6] * 100])),
    "10 million elements": (artifacts.read, lambda: zipped(["<testsuite>", *["<a/>" * 10**5] * 100])),
}


def work(read, content):
    report = Report()
    try:
        read(content, report)
    except LeftOut as reason:
        report.left_out.append(str(reason))
    return merged(diagnose([LOG]), LOG, report)


def main():
    print("| Report | Seconds | CPU seconds | MB, with the download | Left out |\n|---|---|---|---|---|")
    for shape, (read, make) in SHAPES.items():
        content = make()
        wall, cpu = time.perf_counter(), time.process_time()
        failure = work(read, content)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        tracemalloc.start()  # in a second pass, since it slows the work down
        work(read, content)
        megabytes = (tracemalloc.get_traced_memory()[1] + len(content)) / 1e6
        tracemalloc.stop()
        print(f"| {shape} | {wall:.1f} | {cpu:.1f} | {megabytes:.0f} | {' '.join(failure.left_out)} |", flush=True)


if __name__ == "__main__":
    main()
