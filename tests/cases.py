"""Builders for the case tables: one pull request, and comments that are decided and planned with no I/O."""

from dataclasses import dataclass, replace

from bot.core.checks.workflows import Workflow
from bot.core.commands import decide
from bot.core.config.loader import read_config
from bot.core.model.events import Comment, Event, Repo
from bot.core.model.facts import Asker, CiFacts, FailedTest, Issue, Labelling, Pull, PullFacts, Review
from bot.core.model.jobs import Build, Check, Job, Result, Run, Target
from bot.core.model.quarantined_test import Quarantine
from bot.core.model.state import Request, State
from bot.core.model.systems import STEP
from bot.core.parsing.comment import parse
from bot.core.parsing.phrases import phrases_of
from bot.core.replies import reply
from bot.core.tasks import head_commit, label_runs, plan, standing_approvals
from tests.world import AUTHOR, MAINTAINER, cells

SHA, NEXT_SHA = "a" * 40, "b" * 40
REPO, FORK_ID = Repo(1, "acme/widget"), 2
PAGE = f"https://github.example/{REPO.name}"
OPENED_AT = 1_000_000.0
HELPER, RELEASER, MAINTAINING_BOT, HELPING_BOT = "helper", "releaser", "lead[bot]", "aide[bot]"
MAINTAINERS = {MAINTAINER, RELEASER, MAINTAINING_BOT}

# One job called `unit` on each CI system.
TARGETS = {
    "actions": Target("actions", "unit", "ci.yml", "pull_request", run_id=7),
    "jenkins": Target("jenkins", "unit", server="main", project="unit"),
    "label": Target("label", "unit", "unit.yml", label="ci/unit"),
    "dispatch": Target("dispatch", "unit", "unit.yml"),
    "jenkins_job": Target("jenkins_job", "unit", server="main", project="unit"),
    "buildkite": Target("buildkite", "unit", server="main", project="unit"),
    "buildkite step": Target("buildkite step", "unit", "kite", server="main", project="unit"),
    "azure": Target("azure", "unit", server="main", project="42"),
    "azure step": Target("azure step", "unit", "azp", server="main", project="42", stage="Test"),
}


def run(result, event="pull_request"):
    return Run(7, 1, 1, "CI", "ci.yml", event, result, SHA, "topic", FORK_ID, OPENED_AT)


def job(system="actions", result=Result.FAILED, name="unit", run_result=None, event="pull_request", **build):
    """Return a job with one build. With no result it has never run, which on Actions means a run that GitHub holds."""
    target = replace(TARGETS[system], name=name)
    if system == "actions":
        target, result = replace(target, event=event), result or Result.UNAPPROVED
    builds = (Build(f"{name}-1", result, 1, sha=SHA, started_at=OPENED_AT, **build),) if result else ()
    builds = tuple(replace(first, run_id=7) for first in builds) if system == "label" else builds
    in_run = result and system in ("actions", "label")
    repeats = system == "jenkins_job" or bool(target.pipeline)
    return Job(
        target,
        name,
        builds,
        run(run_result or result, event) if in_run else None,
        "id" * bool(target.pipeline),
        repeats=repeats,
    )


@dataclass(frozen=True)
class Known:
    """The facts of a case. It also stands in for the reader, as `Lookups`."""

    facts: PullFacts
    jobs: tuple[Job, ...]
    other_checks: tuple[Check, ...]
    labelled_by: str = ""
    given_reviews: tuple[Review, ...] = ()
    starts: tuple[float, ...] = ()
    quarantined: tuple[Quarantine, ...] = ()
    tests: tuple[FailedTest, ...] = ()
    required: tuple[str, ...] = ()
    up_to_date: bool = False

    def reviews(self):
        return list(self.given_reviews)

    def recent_starts(self, login):
        return list(self.starts)

    def ci(self, state):
        whole_runs = (job for job in self.jobs if job.target.label and job.run)
        part = replace(TARGETS["actions"], name="part", file="unit.yml")
        return CiFacts(
            self.jobs, parts=tuple(replace(job, target=part, title="part", part_of=job.title) for job in whole_runs)
        )

    def checks(self):
        return self.other_checks

    def workflow(self, run):
        return Workflow(run.file, run.workflow, {}, ())

    def is_maintainer(self, login):
        return login in MAINTAINERS

    def is_among(self, login, listed):
        return listed.lists(login)

    def labellings(self):
        """Return the label events: one for each label on the pull request, and one that began each job's run."""
        by, labels = self.labelled_by, self.facts.pull.labels
        put_on = [Labelling(label.casefold(), True, by, by.endswith("[bot]"), OPENED_AT) for label in labels]
        return [*(Labelling(job.target.label, True, "", False, OPENED_AT) for job in self.jobs if job.run), *put_on]

    def workflows(self):
        return ()

    def workflow_files(self, ref):
        return ()

    def workflow_entries(self):
        return {}

    def is_up_to_date(self):
        return self.up_to_date

    def files(self):
        return ("src/a.py",)

    def quarantines(self):
        return {quarantine.key: quarantine for quarantine in self.quarantined}

    def failed_tests(self):
        return list(self.tests)

    def issue(self, number):
        """Odd numbers are open, and 1 is the pull request."""
        return (
            Issue(number, f"{PAGE}/issues/{number}", number % 2 == 1, number == 1, OPENED_AT) if number < 999 else None
        )

    def required_checks(self):
        return list(self.required)


def with_pipelines(*jobs):
    steps = {job.target.pipeline: job.target.system for job in jobs if job.target.pipeline}
    steps = {name: system for name, system in steps.items() if all(job.title != name for job in jobs)}
    return *jobs, *(Job(replace(TARGETS[system.removesuffix(STEP)], name=name), name) for name, system in steps.items())


def facts(*jobs, config="", fork=True, config_error="", checks=(), labelled_by="", reviews=(), starts=(), **pull):
    """Return a pull request's facts. A job that `config` declares and `jobs` lacks is added as never having run."""
    fields = {"head": SHA, "head_repo_id": FORK_ID if fork else REPO.id, "url": f"{PAGE}/pull/1"} | pull
    opened = Pull(1, REPO.id, AUTHOR, branch="topic", base="main", created_at=OPENED_AT, updated_at=OPENED_AT, **fields)
    read = read_config(config.encode())
    declared = {job.title: job for job in read.declared_jobs}
    given = [replace(job, target=declared.pop(job.title).target) if job.title in declared else job for job in jobs]
    pull_facts = PullFacts(OPENED_AT, "bot", "bot", 30, 0, opened, read, config_error, reviews_since=OPENED_AT)
    return Known(pull_facts, with_pipelines(*given, *declared.values()), checks, labelled_by, reviews, starts)


@dataclass(frozen=True)
class Answer:
    request: Request
    starts: list
    body: str

    @property
    def rows(self):
        return cells(self.body)

    @property
    def started(self):
        return [task.ask.title for start in self.starts for task in start.tasks]

    @property
    def sent(self):
        """The values that each start would give CI."""
        return [start.intent(0).target.values for start in self.starts]


class Conversation:
    """Comments on one pull request. No start is ever sent, so each answer lists all that could start by then."""

    def __init__(self, known):
        self.known, self.facts = known, known.facts
        self.state = head_commit.observe(State(), self.facts.pull, self.facts.now)

    def say(self, login, text):
        return self.write(login, f"@bot {text}")

    def write(self, login, body):
        now, config = self.facts.now + 10, self.facts.config
        self.facts = replace(self.facts, now=now)
        event = Event(f"comment-{now:.0f}", "comment", REPO, 1, now, now, comment=Comment(login, body))
        helper, bot = login in (HELPER, HELPING_BOT), login.endswith("[bot]")
        asker = Asker(login, login in MAINTAINERS, login == AUTHOR, helper, bot)
        commands = parse(body, "bot", phrases_of(config)).commands
        state, request = decide.decide(self.state, event, commands, asker, self.facts, self.known)
        state = standing_approvals.refreshed(state.with_request(request), self.facts, self.known)
        self.state, starts = plan.plan(state, self.facts, label_runs.for_tasks(state, self.facts, self.known))
        request = self.state.request(request.id)
        return Answer(request, starts, reply.text(request, "bot", self.state))

    def jobs_become(self, *jobs):
        """End all earlier requests, and make CI show these jobs."""
        self.state, self.known = replace(self.state, requests=()), replace(self.known, jobs=with_pipelines(*jobs))

    def push(self, sha):
        self.facts = replace(self.facts, pull=replace(self.facts.pull, head=sha))
        self.state = head_commit.observe(self.state, self.facts.pull, self.facts.now)
