import os
import subprocess
import sys


def demo(folder, typed):
    (folder / ".env").write_text("RUNCI_NAME=not a handle\n")
    env = os.environ | {"REDIS_URL": "nonsense", "RUNCI_APP_ID": "x", "COLUMNS": "100"}
    command = [sys.executable, "-m", "bot.cli", "demo"]
    done = subprocess.run(command, cwd=folder, env=env, input=typed, capture_output=True, text=True, timeout=180)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_with_no_input_it_plays_the_sample_and_reads_no_settings(tmp_path):
    output = demo(tmp_path, "")
    assert output.index("CI triggered") < output.index("passed after") < output.index("(attempt 7)")
    assert "was not declared" in output


def test_it_takes_comments_from_its_input(tmp_path):
    assert "for @maintainer: [lint]" in demo(tmp_path, "maintainer: @bot run ci [lint]\n")
