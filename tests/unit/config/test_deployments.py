"""Which jobs a retry outside a pull request must leave alone, since it could deploy."""

import pytest

from bot.core.checks.deployments import may_deploy
from bot.core.checks.workflows import read_workflow, with_called

CALLED = {
    "release.yml": "jobs: {build: {}, docs: {}, ship: {needs: build, environment: pypi}}",
    "tests.yml": "jobs: {unit: {}}",
    "outer.yml": "jobs: {inner: {uses: ./.github/workflows/release.yml}}",
}


def calls(file):
    return f"uses: ./.github/workflows/{file}"


@pytest.mark.parametrize(
    ("jobs", "job", "expected"),
    [
        ("a: {}", "a", False),
        ("a: {environment: prod}", "a (1, 2)", True),
        ("a: {environment: {name: '${{ inputs.to }}', url: x}}", "a", True),
        ("a: {}, b: {environment: prod}", "a", False),
        ("a: {}, b: {needs: a}, c: {needs: [b], environment: prod}", "a", True),
        ("Test: {}, b: {needs: TEST, environment: prod}", "Test", True),
        ("a: {environment: prod}, b: {needs: a}", "b", False),
        ("a: {name: 'x ${{ matrix.a }}'}, b: {name: '${{ matrix.b }}', environment: prod}", "x 1", True),
        ("a: {}", "unknown", True),
        ("a: [", "a", True),
        (f"r: {{{calls('release.yml')}}}", "r / ship", True),
        (f"r: {{{calls('release.yml')}}}", "r / build", True),
        (f"r: {{{calls('release.yml')}}}", "r / docs", False),
        (f"a: {{}}, r: {{needs: a, {calls('outer.yml')}}}", "a", True),
        (f"a: {{}}, t: {{needs: a, {calls('tests.yml')}}}", "a", False),
        (f"t: {{{calls('tests.yml')}}}, d: {{needs: t, environment: prod}}", "t / unit", True),
        (f"a: {{}}, r: {{needs: a, {calls('missing.yml')}}}", "a", True),
        ("a: {}, r: {needs: a, uses: acme/ci/.github/workflows/x.yml@v1}", "a", True),
        ("a: {}, r: {uses: acme/ci/.github/workflows/x.yml@v1}", "r / test", True),
        ("a: {}, r: {uses: acme/ci/.github/workflows/x.yml@v1}", "a", False),
    ],
)
def test_whether_a_rerun_may_deploy(jobs, job, expected):
    workflow = read_workflow("ci.yml", f"jobs: {{{jobs}}}".encode())
    workflow = workflow and with_called(workflow, lambda file: read_workflow(file, CALLED.get(file, "").encode()))
    assert may_deploy(job, workflow) is expected
