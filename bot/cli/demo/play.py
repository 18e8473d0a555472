"""Play a sample conversation, and take typed comments."""

import re
import secrets
import select
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import click

from bot.cli.demo import large, outage
from bot.cli.demo.past import play_past
from bot.cli.demo.project import AUTHOR, COMPILER_LOG, IMPORT_LOG, MAINTAINER, NETWORK_LOG, Project, Services
from bot.cli.demo.screen import Screen
from bot.cli.demo.service import serving
from bot.sandbox.azure import Azure
from bot.sandbox.buildkite import Buildkite
from bot.sandbox.github import GitHub, Pull
from bot.sandbox.jenkins import Jenkins

TICK_SECONDS = 0.05
TIMEOUT_SECONDS = 60
QUIET_SECONDS = 3


@dataclass
class Stage:
    project: Project
    screen: Screen
    pull: Pull

    def tick(self, quietly: bool = False) -> None:
        self.project.work()
        if not quietly:
            self.screen.show_changes(self.pull)
        time.sleep(TICK_SECONDS)

    def until(self, done: Callable[[], bool], what: str, quietly: bool = False) -> None:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not done():
            if time.monotonic() > deadline:
                raise click.ClickException(f"The demo gave up waiting for {what}.")
            self.tick(quietly)
        self.screen.show_changes(self.pull)

    def bot_says(self, *words: str, after: int = 0) -> bool:
        bodies = [comment.body for comment in self.pull.comments if comment.author == "bot" and comment.id > after]
        return any(all(word in body for word in words) and "⏳" not in body for body in bodies)

    def until_bot_says(self, words: str, after: int = 0) -> None:
        self.until(lambda: self.bot_says(words, after=after), f'the bot to say "{words}"')

    def ask(self, login: str, body: str, answer: str) -> None:
        self.until_bot_says(answer, after=self.pull.comment(login, body).id)


def play() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    screen, password = Screen(), secrets.token_hex(8)
    screen.narrate(
        "Starting Redis, the webhook server and two workers, beside stand-ins for GitHub and the CI systems…"
    )
    with (
        suppress(KeyboardInterrupt),
        GitHub() as github,
        Jenkins() as jenkins,
        Buildkite() as buildkite,
        Azure() as azure,
        serving(services := Services(github, jenkins, buildkite, azure), password) as url,
    ):
        project = Project(services)
        play_past(project.repo)
        github.deliver_in_background()
        screen.point_to_pages(url, password)
        stage = Stage(project, screen, project.open_pull())
        piped = [] if sys.stdin.isatty() else [line for line in sys.stdin.read().splitlines() if line.strip()]
        screen.narrate("A contributor with no write access opens a pull request.")
        stage.until_bot_says("Thank you")
        if not piped:
            _sample(stage)
        for line in piped:
            _say_and_wait(stage, line)
        if sys.stdin.isatty():
            screen.point_to_pages(url, password)
            _take_typed_comments(stage)
        else:
            screen.narrate("That is the end. Run the demo in a terminal to type comments and browse the pages.")


def _sample(stage: Stage) -> None:
    stage.screen.narrate("A job fails on each of Actions, Jenkins, Buildkite and Azure. One comment re-runs all four.")
    stage.ask(AUTHOR, "Flaky again. @bot run ci [unix-cpu, edge, GPU tests, macOS, window-cpu]", "passed")
    stage.screen.narrate("A passer-by may look, but not start anything.")
    stage.ask("passer-by", "@bot run ci [all]", "may start")
    stage.screen.narrate("The project keeps its own phrase, and the argument reaches CI as a checked value.")
    stage.ask(MAINTAINER, "run-slow: bert, gpt2", "passed")
    stage.screen.narrate("After a push, windows-cpu fails six times on the network. Nobody has to comment.")
    stage.project.coming_failures = {"windows-cpu": [NETWORK_LOG] * 6}
    stage.pull.push()
    stage.until(lambda: stage.pull.run("CI").attempt == 7, "the sixth retry", quietly=True)
    stage.until_bot_says("passed after 12 min 11 sec (attempt 7)")
    stage.screen.narrate("The next push doesn't compile. The bot never retries that, but shows what broke.")
    stage.project.coming_failures = {"unix-cpu": [COMPILER_LOG] * 2}
    stage.pull.push()
    stage.until(lambda: stage.pull.run("CI").status == "completed", "the build to fail")
    stage.ask(AUTHOR, "@bot why", "was not declared")
    stage.screen.narrate("The contributor hopes for a flake. When it fails the same way again, the bot says so.")
    stage.ask(AUTHOR, "@bot run ci", "likely this change")
    _shared_failure(stage)
    _outage(stage)
    _large_pull(stage)


def _shared_failure(first: Stage) -> None:
    first.screen.narrate("A dependency's new release breaks lint on every pull request. No author is blamed for it.")
    repo = first.pull.repo
    with repo.gh.lock:
        pulls = [repo.open_pull(author) for author in ("second-contributor", "third-contributor", AUTHOR)]
        for pull in pulls:
            pull.finish(["lint"], seconds=12, log=IMPORT_LOG)
    stage = replace(first, pull=pulls[-1])
    stage.project.coming_failures = {"lint": [IMPORT_LOG]}
    stage.until_bot_says("Thank you")
    stage.ask(AUTHOR, "@bot run ci [lint]", "fails on other pull requests")


def _outage(earlier: Stage) -> None:
    narrate = earlier.screen.narrate
    narrate("In another project, three contributors' pull requests fail on the network. Here is ann's.")
    repo = outage.outage_repo(earlier.pull.repo.gh)
    stages = [replace(earlier, pull=pull) for pull in outage.begin(repo)]
    first = stages[0]
    first.until(lambda: all(stage.bot_says("gone on since") for stage in stages), "the outage", quietly=True)
    narrate("A fourth pull request passes, so the outage is over. The bot re-runs the three in turn.")
    outage.end(repo)

    def have_healed() -> bool:
        for stage in stages:
            stage.pull.finish(seconds=outage.PASS_SECONDS)  # its re-run, once it has one
        return all(stage.bot_says("✅ passed", "because of an outage") for stage in stages)

    first.until(lambda: have_healed() and not first.bot_says("❌"), "the re-runs to pass", quietly=True)
    narrate("The same happened for bob and cy. All three have passed, and nobody typed anything.")


def _large_pull(small: Stage) -> None:
    small.screen.narrate("In a larger project, 7 of 101 jobs fail. The bot's comment says why, and what to do next.")
    stage = replace(small, pull=large.open_pull(large.large_repo(small.pull.repo.gh), AUTHOR))
    large.finish(stage.pull, large.FAILURES)
    stage.until(lambda: stage.bot_says("94 passed", "**Next:**"), "the summary", quietly=True)
    stage.ask(AUTHOR, "@bot run ci [xpu]", "no such job")


def _say(stage: Stage, line: str) -> None:
    named = re.fullmatch(r"([A-Za-z0-9-]+): (.*\S.*)", line.strip())
    if line.strip():
        stage.pull.comment(*(named.groups() if named else (AUTHOR, line.strip()[:65_536])))


def _say_and_wait(stage: Stage, line: str) -> None:
    """Post a comment, and wait until no comment has changed for a while, since there may be no reply at all."""
    _say(stage, line)
    last, since = [""], time.monotonic()
    while time.monotonic() < since + QUIET_SECONDS:
        stage.tick()
        if last != (bodies := [comment.body for comment in stage.pull.comments]):
            last, since = bodies, time.monotonic()


def _take_typed_comments(stage: Stage) -> None:
    stage.screen.narrate(
        f"Your turn, on the first pull request: type a comment, such as `@bot help` or `@bot run ci [all]`. "
        f"You are {AUTHOR}; begin with `{MAINTAINER}: ` to be someone else. Ctrl-D ends the demo."
    )
    while True:
        stage.tick()
        if select.select([sys.stdin], [], [], 0)[0]:
            if not (line := sys.stdin.readline()):
                return
            _say(stage, line)
