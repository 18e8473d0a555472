"""What `runci doctor` checks of the workflows that a repository's `runci.yml` names."""

from bot.core.checks import dispatch_inputs
from bot.core.checks.workflows import FOLDER, Workflow, read_workflow
from bot.core.model.jobs import Target
from bot.services.checkup import Checkups, fail, ok, warn
from bot.services.github.app.inspector import Inspector
from bot.settings import Settings


def check_job(settings: Settings, github: Inspector, repo: str, target: Target) -> Checkups:
    job, file = target.name, target.file
    state = github.workflow_state(repo, file)
    if state == "active":
        yield ok(f"Job {job}: the workflow {file} is active")
    elif state == "deleted":
        fix = f"Correct the name, or add .github/workflows/{file} to the default branch."
        yield fail(f"Job {job}: there is no workflow {file}", fix)
    else:
        yield fail(f"Job {job}: the workflow {file} is disabled", "Enable it on the repository's Actions tab.")


def check_dispatch(settings: Settings, github: Inspector, repo: str, target: Target) -> Checkups:
    """Check the workflow and its inputs, as the default branch has them."""
    yield from check_job(settings, github, repo, target)
    if (data := github.file(repo, f"{FOLDER}/{target.file}")) is None:
        return
    workflow = read_workflow(target.file, data)
    if workflow is None:
        yield fail(f"Job {target.name}: {target.file} can't be read as a workflow", "Mend that file.")
    elif dispatch_inputs.EVENT not in workflow.on:
        yield fail(f"Job {target.name}: {target.file} can't be dispatched", "Add workflow_dispatch to its `on`.")
    else:
        yield from _inputs(target, workflow)


def _inputs(target: Target, workflow: Workflow) -> Checkups:
    job, file = f"Job {target.name}", target.file
    sent, give_sha = dispatch_inputs.placeholders_sent(target, workflow), 'Set one of its `inputs` to "{sha}".'
    if not sent & {"pr", "sha"}:
        neither = f"{job}: {file} is told neither the commit nor the pull request"
        yield warn(f"{neither}, so it runs only after a merge", give_sha) if target.branch else fail(neither, give_sha)
    elif "sha" not in sent:
        yield warn(f"{job}: {file} isn't given the commit, so the bot dispatches it for no fork", give_sha)
    if unknown := dispatch_inputs.undeclared(dispatch_inputs.configured(target), workflow):
        fix = "Correct the name in runci.yml, or declare it in the workflow."
        yield warn(f"{job}: {file} doesn't declare {', '.join(unknown)}, which is therefore not sent", fix)
    if missing := dispatch_inputs.never_given(target, workflow):
        yield fail(f"{job}: {file} requires {', '.join(missing)}", "Add that to the job's `inputs` or `args`.")
