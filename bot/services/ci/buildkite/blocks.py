"""Unblock a block step, and follow what it held."""

from dataclasses import replace

from bot.core.model.jobs import Block, Build, Result
from bot.core.tasks.lifecycle import APPEAR_SECONDS
from bot.core.tasks.start import Start
from bot.core.tasks.task import Intent
from bot.services.ci import pipelines
from bot.services.ci.buildkite.reading import Reading
from bot.services.ci.driver import Context
from bot.services.ci.pipelines import PipelineBuild
from bot.services.errors import Refused, TooEarly


def prepare(context: Context, start: Start, found: Reading) -> Intent:
    block = start.job.ref
    listed = next((listed for listed in found.builds if any(step.ref == block for step in listed.whole.steps)), None)
    if listed is None:
        raise Refused("Buildkite no longer lists its block step")
    build = listed.whole.build
    if block not in listed.unblockable:
        if build.result.unfinished and not build.needs_review:
            raise TooEarly("its block step waits for earlier steps", context.now() + context.settings.poll_seconds)
        raise Refused("Buildkite won't let me unblock it; an earlier step has failed, or only certain teams may")
    path = f"{build.number}/jobs/{block}/unblock"
    bad = [step.builds[-1].ref for step in pipelines.bad_steps(listed.whole)]
    return start.intent(
        context.now(), method="PUT", path=path, number=build.number, url=build.url, block=block, bad=bad
    )


def follow(context: Context, intent: Intent, build: Build | None, found: Reading) -> Build | None:
    """Return the step's build. A block step has no work of its own, so it takes the result of what ran after it."""
    pipeline_builds = pipelines.up_to(found.pipeline_builds, intent.details["number"])
    step = pipelines.step_in(intent.target, pipeline_builds)
    if step is None or (step.blocked and build and context.now() > intent.sent_at + APPEAR_SECONDS):
        raise Refused("Buildkite shows that it is still blocked, or no longer lists it", 404)
    if step.blocked:
        return build
    return _since_unblock(pipeline_builds[-1], intent) if step.block is Block.OPEN else step.build


def _since_unblock(whole: PipelineBuild, intent: Intent) -> Build:
    """Return the build, without what had failed before, and as ended once it only waits at another block."""
    build = replace(whole.build, needs_review=False, started_at=None, seconds=None)
    if whole.build.result is Result.CANCELLED or (whole.build.result.unfinished and not whole.build.needs_review):
        return build
    failed = tuple(step.name for step in pipelines.bad_steps(whole) if step.builds[-1].ref not in intent.details["bad"])
    return replace(build, result=Result.FAILED if failed else Result.PASSED, follows=failed)
