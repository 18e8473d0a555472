"""Say what broke and whether a re-run will help, and retry what is only flaky."""

from dataclasses import replace

from bot.core.checks import job_status
from bot.core.features import auto_retry, refresh, summary_causes
from bot.core.features import follow_retries as follow
from bot.core.incidents import hits
from bot.core.model.state import Request
from bot.core.replies import reply
from bot.core.tasks import label_runs, repeat
from bot.core.tasks.task import Done
from bot.core.triage.flaky import verdict
from workers import priorities
from workers.failures import log_reading, verdicts
from workers.failures.polled_builds import record_request
from workers.reader import Reader
from workers.visit import Visit


def explain(visit: Visit, reader: Reader) -> None:
    log_reading.map_all(
        lambda request: _explain_all(visit, reader.at(priorities.of_reply(request)), request), visit.state.requests
    )


def _explain_all(visit: Visit, reader: Reader, request: Request) -> None:
    def explain_one(task: Done) -> None:
        assert task.build
        explanation = verdicts.explain_requested(reader, visit.state, task.ask.target, task.ask.sha, task.build)
        if repeat.caught_a_flake(task) and not explanation.transient:
            explanation = replace(
                verdict.caught(repeat.passes(task)), lines=explanation.lines, telling=explanation.telling
            )
        visit.save(visit.state.with_tasks(replace(task, explanation=explanation)))

    if new := reply.unexplained(request):
        # Explain earlier failures again first: a test that has now failed in a second job changes their verdict.
        earlier = [task for task in reply.broken(request) if task.explanation and task.explanation.signature]
        log_reading.map_all(
            explain_one, [task for task in earlier if task.explanation and not task.explanation.transient]
        )
        log_reading.map_all(explain_one, new)
    if request.finished and not request.lasts:
        record_request(visit, reader, request)


def follow_retries(visit: Visit, reader: Reader) -> None:
    if not (tasks := follow.concerned(visit.state)):
        return
    facts = reader.pull()
    if facts.config.retries.automatic_on("pull_request") and facts.pull.open and not facts.config_error:
        # The cache may lack a failure that is new.
        lookups = reader.cached() if all(task.awaits_retry for task in tasks) else reader
        visit.save(follow.update(visit.state, facts, lookups.ci(visit.state)))
    else:
        visit.save(visit.state.with_tasks(*(replace(task, awaits_retry=False) for task in tasks)))


def explain_in_summary(visit: Visit, reader: Reader) -> None:
    facts = reader.pull()
    is_shown = facts.config.summary or facts.config.has_pages
    if not (is_shown and facts.pull.open and (due := summary_causes.due(visit.state, facts, reader))):
        return
    try:
        found = log_reading.map_all(lambda job: verdicts.explain_unrequested(reader, visit.state, job), due.jobs)
    except log_reading.StillReading:
        visit.state = summary_causes.awaited(visit.state, facts.now)
        visit.wake(summary_causes.hold_until(visit.state, facts.now))
    else:
        visit.state, again_at = summary_causes.explained(visit.state, due, found, facts.now)
        visit.wake(again_at)


def retry_flaky(visit: Visit, reader: Reader) -> None:
    facts = reader.pull()
    if not (facts.config.retries.automatic_on("pull_request") and facts.pull.open):
        return
    # Judge all jobs before saving any, or a crash in between would retry one run's jobs one at a time.
    ci, state = reader.ci(visit.state), visit.state
    jobs = auto_retry.candidates(state, facts, ci)
    if refresh.is_passive(state, facts):
        jobs = [job for job in jobs if job.mark in state.head.held_retries]
    if jobs and facts.config.summary and reader.quarantines():
        if reader.logs.pending:  # one of those logs may show that its job passes. A visit follows their reading
            return
        passing = hits.quarantined_keys(job_status.on_pull(state, facts, reader))
        jobs = [job for job in jobs if passing.isdisjoint((job.target.key, job.part_of))]
    found = log_reading.map_all(lambda job: verdicts.cause_to_retry(reader, visit.state, job), jobs)
    for job, cause in zip(jobs, found, strict=True):
        if cause == "held":
            state = auto_retry.hold(state, job, facts)
            continue
        is_rerun = cause and not label_runs.shows_other_work(job, state, facts, reader)
        state = auto_retry.judge(state, job, cause if is_rerun else None, facts)
    if state != visit.state:
        visit.save(auto_retry.retry_stopped_jobs(state, facts, reader.with_fast_fails(ci.leaves)))
        visit.wake(visit.now())
