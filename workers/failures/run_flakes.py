"""Find the flakes in one run, for what looks at the past and not at every run."""

from collections.abc import Sequence
from contextlib import suppress

from bot.core.model.jobs import Job
from bot.core.triage import Failure
from bot.core.triage.flaky import history
from bot.core.triage.flaky.history import Flake, Origin
from bot.services.errors import Unavailable
from workers.failures import log_reading
from workers.failures.recorder import MAX_LOGS_PER_RUN, failure_if_readable, read_fast_fails
from workers.reader import Reader


def flakes_of_run(
    reader: Reader, jobs: Sequence[Job], origin: Origin, most_logs: int = MAX_LOGS_PER_RUN
) -> list[Flake]:
    """Return the failures among one run's jobs that went away, reading only their logs. This records nothing."""
    if not any(history.went_away(job.builds) for job in jobs):
        return []
    with suppress(Unavailable):
        read_fast_fails(reader, jobs)
    own = ((job, list(filter(history.is_conclusive, job.builds))) for job in reader.with_fast_fails(jobs))
    gone = [(job, build) for job, builds in own for build in history.went_away(builds)]

    def flake(index: int) -> Flake:
        (job, build), failure = gone[index], Failure()
        with suppress(Unavailable):  # the flake still counts for its job
            failure = failure_if_readable(reader, job, build) if index < most_logs else failure
        outcome = history.with_failure(history.outcome_of(job, build, origin, reader.runtime.clock()), failure)
        return Flake(history.job_id(job.target), outcome, failure)

    return [found for found in log_reading.map_all(flake, range(len(gone))) if not found.outcome.never_ran]
