"""One job, called `unit`, on each driver, with the same handles to drive its stand-in.

Making one sets up the repository. `begin` gives a pull request a first build, as the system itself would.
"""

from bot.sandbox.azure import Stage
from bot.sandbox.buildkite import Step

LOG = "FAILED tests/test_pool.py::test_shutdown - AssertionError: assert 1 == 0\n"
OUTAGE = "fatal: unable to access 'https://example.org/dep.git/': Could not resolve host: example.org\n"
OUR_INPUTS = ["runci_pr", "runci_sha", "runci_id"]


class System:
    name, keys = "unit", ""  # the job's name and keys in runci.yml; with no keys it isn't declared
    begins_itself, takes_arguments = True, True

    def __init__(self, world):
        self.world = world
        self.set_up(world)

    def configure(self, more="", keys=""):
        jobs = f"jobs:\n  {self.name}: {{{self.keys}, {keys}}}\n" if self.keys else ""
        self.world.configure(f"greeting: false\n{jobs}{more}")

    def begin(self, pull):
        """Start the build that the system begins by itself. Does nothing if only the bot or GitHub starts builds."""


class _OnGitHub(System):
    @property
    def server(self):
        return self.world.gh

    def starts(self, pull):
        return sum(run.attempt for run in self.runs(pull))

    def unfinished(self, pull):
        return any(run.status != "completed" for run in self.runs(pull))

    def finish(self, pull, log=None):
        for run in self.runs(pull):
            run.finish(["unit", "part"] if log else [], log=log or "")

    def upload(self, pull, report):
        for job in (job for job in self.runs(pull)[-1].jobs if job.name in ("unit", "part")):
            job.upload("junit-unit", {"out/report.xml": report})


class Actions(_OnGitHub):
    takes_arguments = False

    def set_up(self, world):
        world.repo.workflow("CI", "ci.yml", ["other", "unit"])

    def runs(self, pull):
        return [run for run in self.world.repo.runs if run.trigger.branch == pull.branch]

    def starts(self, pull):
        return sum(run.executions("unit") for run in self.runs(pull))


class Label(_OnGitHub):
    keys, begins_itself, takes_arguments = "label: ci/unit, workflow: unit.yml", False, False

    def set_up(self, world):
        world.repo.workflow("Unit", "unit.yml", ["part"], on=["labeled"], label="ci/unit")

    def runs(self, pull):
        return [
            run for run in self.world.repo.runs if run.trigger.branch == pull.branch and run.conclusion != "skipped"
        ]


class Dispatch(_OnGitHub):
    keys, begins_itself = "dispatch: unit.yml", False

    def set_up(self, world):
        inputs = [*OUR_INPUTS, "note"]
        world.repo.workflow("Unit", "unit.yml", ["part"], ["workflow_dispatch"], inputs=inputs, run_name="{runci_id}")

    def runs(self, pull):
        return [run for run in self.world.repo.runs if run.inputs.get("runci_pr") == str(pull.number)]

    def notes(self, pull):
        return [run.inputs.get("note", "") for run in self.runs(pull)]


class _OnJenkins(System):
    @property
    def server(self):
        return self.world.jenkins

    def starts(self, pull):
        return len(self.items(pull))

    def notes(self, pull):
        return [item.values["note"] for item in self.items(pull)]

    def unfinished(self, pull):
        return any(item.left_at is None or (item.build and item.build.building) for item in self.items(pull))

    def finish(self, pull, log=None):
        for item in self.items(pull):
            build = item.job.start(item=item) if item.left_at is None else item.build
            if build and build.building:
                build.finish("FAILURE" if log else "SUCCESS", log=log or "")

    def upload(self, pull, report):
        item = self.items(pull)[-1]
        (item.build or item.job.start(item=item)).publish(report)


class Multibranch(_OnJenkins):
    keys = "jenkins: unit"

    def set_up(self, world):
        self.project = world.jenkins.project("unit", world.repo, parameters={"note": ""})

    def begin(self, pull):
        self.project.discover(pull).start()

    def items(self, pull):
        return [item for item in self.server.queue.values() if item.job.source is pull]


class PlainJob(_OnJenkins):
    begins_itself, marker = False, ("RUNCI_ID",)

    def set_up(self, world):
        path = f"ci/{world.repo.short_name}"
        self.keys = f'jenkins_job: {path}, parameters: {{PR: "{{pr}}", COMMIT: "{{sha}}"}}'
        self.job = world.jenkins.job(path, world.repo, dict.fromkeys(("PR", "COMMIT", "note", *self.marker), ""))

    def items(self, pull):
        return [
            item
            for item in list(self.server.queue.values())
            if item.job is self.job and item.values["PR"] == str(pull.number)
        ]


class PlainJobWithNoMarker(PlainJob):
    marker = ()


class _Pipeline(System):
    step = "part"

    def begin(self, pull):
        self.pipeline.build_pull(pull)

    def starts(self, pull):
        return sum(max(1, build.executions(self.step)) for build in self.builds(pull))

    def unfinished(self, pull):
        return any(build.unfinished for build in self.builds(pull))

    def finish(self, pull, log=None):
        for build in self.builds(pull):
            build.finish([self.step] if log else [], log=log or "")


class Buildkite(_Pipeline):
    @property
    def server(self):
        return self.world.buildkite

    def set_up(self, world):
        steps = [":broom: other", Step(f":test_tube: {self.step}", permit_on_passed=True)]
        self.pipeline = world.buildkite.pipeline(world.repo.short_name, world.repo, steps, statuses=True)
        self.keys = f"buildkite: {self.pipeline.slug}"

    def builds(self, pull):
        return [build for build in self.pipeline.builds if build.pull_id == str(pull.number)]

    def notes(self, pull):
        return [build.env.get("note", "") for build in self.builds(pull)]

    def upload(self, pull, report):
        self.builds(pull)[-1].job(self.step).upload("out/junit-unit.xml", report)


class BuildkiteStep(Buildkite):
    name, step, takes_arguments = "kite", "unit", False


class Azure(_Pipeline):
    @property
    def server(self):
        return self.world.azure

    def set_up(self, world):
        stages = [Stage("Lint", ["other"]), Stage("Test", [self.step])]
        self.pipeline = world.azure.pipeline("tests", world.repo, stages, {"note": ""}, checks=True, fetch_depth=1)
        self.keys = f"azure: {self.pipeline.id}"

    def builds(self, pull):
        return [build for build in self.pipeline.builds if build.order.ref == f"refs/pull/{pull.number}/merge"]

    def notes(self, pull):
        return [build.template_parameters.get("note", "") for build in self.builds(pull)]


class AzureStep(Azure):
    name, step, takes_arguments = "azp", "unit", False


SYSTEMS = [
    Actions,
    Label,
    Dispatch,
    Multibranch,
    PlainJob,
    PlainJobWithNoMarker,
    Buildkite,
    BuildkiteStep,
    Azure,
    AzureStep,
]


def failed_once(system, log=LOG, report=None, author="author", **pull):
    """Open a pull request from a fork on which `unit` has run once, and failed."""
    world = system.world
    pull = world.repo.open_pull(author, **pull)
    system.begin(pull)
    world.settle()
    if not system.begins_itself:
        world.say(pull, "maintainer", "@bot run ci [unit]")
    world.clock.now += 2
    if report:
        system.upload(pull, report)
    system.finish(pull, log)
    world.wait(31)
    return pull


def built(world, pipeline, failed=(), **options):
    """Open a pull request that the pipeline builds by itself. With `failed=None`, the build stays unfinished."""
    pull = world.open(**options)
    build = pipeline.build_pull(pull)
    if failed is not None:
        build.finish(failed, log=LOG)
    world.wait(5)
    return pull, build


def end(world, run, logs=None):
    """End a run or a build, in which the jobs in `logs` fail."""
    for name, log in (logs or {}).items():
        run.job(name).finish("failure", log=log)
    run.finish()
    world.wait(35)
