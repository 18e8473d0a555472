"""The short version of `python -m tests.chaos`."""

from tests.chaos import run_chaos


def test_no_command_is_lost_or_doubled_amid_kills_and_failing_calls(tmp_path):
    report = run_chaos(tmp_path, count=40, kills=5, seed=1)

    assert report.passed, str(report)
    # A run that met no trouble would prove nothing.
    assert set(report.kills) == {"worker", "web", "redis", "serve"}
    assert report.commands["update branch"]
    assert report.recoveries == 3
    assert report.failed_calls
    assert report.undelivered_commands
