import os
import re
import subprocess
import sys
import time

import requests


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
    assert "[unix-cpu, edge, GPU tests, macOS]" in output
    assert "was not declared" in output
    assert "lint: fails on other pull requests" in output
    assert "The other jobs: all 94 passed" in output
    assert output.index("run-slow: bert, gpt2") < output.index('models="bert')
    scene = output[output.index("In another project") : output.index("In a larger project")]
    during, after = " ".join(scene.replace("│", " ").split()).split("the outage is over. The bot re-runs")
    assert re.search(r"isn't this pull request's fault, and has gone on since [\d-]+ [\d:]+ UTC", during)
    assert "I will run unit again" in during and "attempt 2" not in during
    assert "(attempt 2) · run again because of an outage" in after and "❌" not in after
    assert "All three have passed" in after
    assert set(re.findall(r"(\S+) commented", scene)) == {"bot"}


def test_it_takes_comments_from_its_input(tmp_path):
    assert "for @maintainer: [lint]" in demo(tmp_path, "maintainer: @bot run ci [lint]\n")


def test_its_dashboard_opens_as_it_says_and_has_a_history(tmp_path):
    command, pipe = [sys.executable, "-m", "bot.cli", "demo"], subprocess.PIPE
    with subprocess.Popen(command, cwd=tmp_path, stdin=pipe, stdout=pipe, text=True) as process:
        try:
            url = next(line.strip() for line in process.stdout if "/dashboard" in line)
            password = re.search(r"password (\w+)", process.stdout.readline())[1]
            deadline = time.monotonic() + 60
            while "5 of 15 commits" not in (page := requests.get(url, auth=("me", password), timeout=30).text):
                assert time.monotonic() < deadline, page
                time.sleep(0.2)
            assert "test_redirect" in page
            assert "main is failing" in requests.get(url.replace("dashboard", "r/acme/gadget"), timeout=30).text
        finally:
            process.terminate()
