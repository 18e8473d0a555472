"""Reading workflow files, which may be a stranger's."""

import pytest

from bot.core.checks.conditions import needs_label, rules_out_event
from bot.core.checks.workflows import MAX_BYTES, Trigger, read_workflow, with_called

FILE = b"""
on: [push, pull_request]
jobs:
  test: {}
  docs: {name: test (docs)}
  os: {name: "Build on ${{ matrix.os }}", needs: test}
  call: {uses: ./.github/workflows/ci.yml, needs: [os]}
  long: {name: A name that is long enough to be cut}
"""


@pytest.mark.parametrize(
    ("job", "key", "needs"),
    [
        ("test (a, b)", "test", set()),
        ("test (docs)", "docs", set()),
        ("Build on mac", "os", {"test"}),
        ("Build on ${{ matrix.os }}", "os", {"test"}),
        ("call (3.12) / Build on mac", "call/os", {"os", "test", "call/test"}),
        ("A name that is...", "long", set()),
    ],
)
def test_a_jobs_definition(job, key, needs):
    workflow = read_workflow("ci.yml", FILE)
    workflow = with_called(workflow, {"ci.yml": workflow}.get)  # it calls itself
    (found,) = workflow.definitions_of(job)
    assert (found.key, workflow.upstream_keys(found)) == (key, needs)


@pytest.mark.parametrize(
    ("filters", "files", "ruled_out"),
    [
        ({"paths": ["src/**"]}, ["README.md"], True),
        ({"paths": ["src/**"]}, ["README.md", "src/a/b.py"], False),
        ({"paths": ["**.py", "!docs/**"]}, ["docs/conf.py"], True),
        ({"paths-ignore": "**.md"}, ["docs/a.md"], True),
        ({"paths-ignore": "**.md"}, ["docs/a.md", "a.py"], False),
        ({"paths": ["*.jsx?"]}, ["a.js"], False),
        ({"paths": ["src/**"]}, None, False),
        ({}, ["a.py"], False),
    ],
)
def test_what_a_path_filter_proves(filters, files, ruled_out):
    assert Trigger.model_validate(filters).rules_out_files(files) == ruled_out


BOMB = (
    "a0: &a0 [x, x]\n"
    + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
    + "jobs: {a: {needs: *a60}}"
)


@pytest.mark.parametrize(
    "data", [b"", b"jobs: [", b"\xff\x00", b"[" * 100_000, BOMB.encode(), FILE + b"#" * MAX_BYTES], ids=range(6)
)
def test_what_makes_no_sense_reads_as_nothing(data):
    assert read_workflow("ci.yml", data) is None


HAS = "contains(github.event.pull_request.labels.*.name, 'ci/gpu')"


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        (HAS, True),
        (f"${{{{ {HAS.upper()} }}}}\n", True),
        ("github.event.label.name == 'ci/gpu'", True),
        (f"!cancelled() && ({HAS} || github.event.label.name == 'ci/gpu')", True),
        (f"github.event_name != 'pull_request' ||\n  {HAS}", True),
        (f"github.event_name == 'push' || {HAS} && !github.event.pull_request.draft", True),
        (f"github.event_name == 'pull_request' || {HAS}", False),
        (f"({HAS}) || (github.actor == 'ann')", False),
        (f"!{HAS}", False),
        (f"!({HAS} && true)", False),
        (f"{HAS} == false", False),
        (f"${{{{ {HAS} }}}} && ${{{{ true }}}}", False),
        ("github.event.label.name == 'ci/gpu-lite'", False),
        ("github.event.label.name != 'ci/gpu'", False),
        ("(" * 900 + HAS + ")" * 900, False),
    ],
)
def test_whether_a_condition_needs_a_label(condition, expected):
    assert needs_label(condition, "ci/gpu") == expected


@pytest.mark.parametrize(
    ("filters", "branch", "files", "certain"),
    [
        ({}, "main", None, True),
        ({"branches": ["release/**"]}, "release/1/x", [], True),
        ({"branches": ["*"]}, "release/1", [], False),
        ({"branches": ["v[0-9]+.x?"]}, "v12.", [], True),
        ({"branches": ["v[0-9]+"]}, "v1x", [], False),
        ({"branches": ["+"]}, "+", [], False),
        ({"branches": ["**", "!wip/**"]}, "wip/a", [], False),
        ({"branches-ignore": ["v[0-9]+-doc"]}, "main", [], True),
        ({"branches-ignore": ["gh-pages"]}, "main", [], True),
        ({"tags": ["v*"]}, "main", [], False),
        ({"paths": ["src/**"]}, "main", ["src/a.py"], True),
        ({"paths": ["src/**"]}, "main", None, False),
        ({"paths": ["src/**"]}, "main", ["src/a.py"] * 301, False),
        ({"paths": ["!docs/**"]}, "main", ["src/a.py"], False),
        ({"paths-ignore": ["**.md"]}, "main", ["docs/a.md"], False),
        ({"paths-ignore": ["**.md"]}, "main", [], False),
        ({"paths-ignore": ["**.md"]}, "main", ["a.md", "a.py"], True),
    ],
)
def test_when_a_trigger_is_certain_to_fire(filters, branch, files, certain):
    trigger = Trigger.model_validate(filters)
    assert (trigger.admits_branch(branch) and trigger.admits_files(files)) is certain


@pytest.mark.parametrize("root", [".", "$"])
def test_ten_levels_of_reusable_workflows_are_read(root):
    def read(file):
        level = int(file.removesuffix(".yml"))
        job = f"{{uses: {root}/.github/workflows/{level + 1}.yml}}" if level < 10 else "{continue-on-error: true}"
        return read_workflow(file, f"jobs: {{job{level}: {job}}}".encode())

    [deepest] = with_called(read("1.yml"), read).definitions_of(" / ".join(f"job{level}" for level in range(1, 11)))
    assert deepest.may_fail


@pytest.mark.parametrize(
    ("condition", "events"),
    [
        ("github.event_name == 'push'", ["pull_request", "merge_group"]),
        ("github.event_name != 'pull_request'", ["pull_request"]),
        ("${{ success() && github.ref == 'refs/heads/main' }}", ["pull_request", "merge_group"]),
        ("startsWith(github.ref, 'refs/tags/v') || github.event_name == 'merge_group'", ["pull_request"]),
        ("github.ref == 'refs/heads/main' || inputs.force", []),
        ("!startsWith(github.ref, 'refs/tags/')", []),
        ("github.ref != 'refs/heads/main'", []),
        ("startsWith(github.ref, 'refs/heads/')", []),
    ],
)
def test_the_events_that_a_condition_rules_out(condition, events):
    assert [event for event in ("pull_request", "merge_group", "push") if rules_out_event(condition, event)] == events
