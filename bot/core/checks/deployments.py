"""Whether running a job again could deploy something. GitHub re-runs a job's dependents with it."""

from bot.core.checks.workflows import Workflow


def may_deploy(job: str, workflow: Workflow | None) -> bool:
    """Whether the job, or one that needs it, has an `environment`. What can't be read is taken to have one."""
    keys = {definition.key for definition in workflow.possible_definitions(job)} if workflow else set()
    if not (workflow and keys):
        return True
    read = {definition.key.rpartition("/")[0] for definition in workflow.jobs}
    return any(
        definition.key in keys or keys & workflow.upstream_keys(definition)
        for definition in workflow.jobs
        if definition.deploys or (definition.uses and definition.key not in read)
    )
