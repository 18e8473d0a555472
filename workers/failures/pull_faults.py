"""Work out how a pull request's failures stand to the repository's incidents, and keep its entry in their index."""

from collections.abc import Sequence
from dataclasses import replace

from bot.core.checks import job_status
from bot.core.features import auto_retry, fan_out
from bot.core.incidents import hits
from bot.core.incidents.hits import JobFaults
from bot.core.incidents.incident import state_of
from bot.core.model.failing_pull import Faults
from bot.core.model.jobs import Job
from bot.core.model.state import State
from bot.core.replies.explanations import MAX_EXPLAINED
from bot.core.tasks import label_runs
from bot.core.triage.failure import digest
from bot.core.triage.flaky import history, verdict
from bot.services.errors import Refused
from bot.store.keys import Subject
from bot.store.queue import inbox
from bot.store.records import failing_pulls, incidents, quarantines
from workers.failures import log_reading, verdicts
from workers.reader import Reader
from workers.visit import Visit


def assess(visit: Visit, reader: Reader) -> None:
    """Update `Head.faults`. If it is this pull request's turn, also ask for the re-runs of `retries.recover`."""
    facts, state, head = reader.pull(), visit.state, visit.state.head
    if not (facts.pull.open and facts.config.follows_ci):
        return
    ci, statuses = reader.ci(state), job_status.on_pull(state, facts, reader)
    blocking, others = hits.failed_jobs(statuses, ci)
    if not (blocking or others):
        visit.state = state.with_head(faults=Faults(), may_recover=False)
        return
    # Read before the logs are judged: if an incident changes meanwhile, the repository must find this out of date.
    known = incidents.read(reader.runtime.redis, reader.api.repo.id)
    ready = auto_retry.ready(auto_retry.retriable(state, facts, ci), ci)
    marks = [[job.mark for job in jobs] for jobs in (blocking, others, ready)]
    rules = facts.config.digest, facts.config_error, facts.pull.draft, facts.pull.base, sorted(reader.quarantines())
    failing = [status.title for status in statuses if status.fails]
    basis = digest(repr((marks, failing, rules, head.held_retries, state_of(known))))
    if basis == head.faults.basis and not head.may_recover:
        return
    found = _read(reader, state, [*blocking, *others])
    recovered = hits.to_recover(found, statuses, state, facts, ci)
    recovered = [each for each in recovered if not label_runs.shows_other_work(each.job, state, facts, reader)]
    faults = replace(hits.summed_up(found, recovered, known, state, facts), basis=basis)
    if faults.incidents != head.faults.incidents:
        state = auto_retry.explained_anew(state)
    state = state.with_head(faults=faults, may_recover=False)
    if head.may_recover and recovered:
        state = _with_reruns(reader, state, [each.job for each in recovered])
    if state.requests != visit.state.requests or state_of(
        incidents.read(reader.api.redis, reader.api.repo.id)
    ) != state_of(known):
        visit.wake(visit.now())
    visit.save(state)


def _read(reader: Reader, state: State, jobs: Sequence[Job]) -> list[JobFaults]:
    """Return the first jobs' faults, and go on for as long as a recovery may need them all."""

    def faults_of(job: Job) -> list[JobFaults]:
        try:
            return [case.faults(job) for case in verdicts.cases_of(reader, state, job)] or unknown(job)
        except Refused:
            return unknown(job)

    def unknown(job: Job) -> list[JobFaults]:
        return [JobFaults(job, history.job_id(job.target))]

    held = [job for job in jobs[MAX_EXPLAINED:] if job.mark in state.head.held_retries]
    batch, rest, found = [*jobs[:MAX_EXPLAINED], *held], [job for job in jobs[MAX_EXPLAINED:] if job not in held], []
    while batch:
        found += [each for faults in log_reading.map_all(faults_of, batch) for each in faults]
        goes_on = reader.pull().config.retries.recover and any(each.is_recoverable for each in found)
        batch, rest = rest[:MAX_EXPLAINED] if goes_on else [], rest[MAX_EXPLAINED:]
    return found


def _with_reruns(reader: Reader, state: State, jobs: Sequence[Job]) -> State:
    facts, unique = reader.pull(), list({job.mark: job for job in jobs}.values())
    for job, found in zip(unique, [verdicts.explain_unrequested(reader, state, job) for job in unique], strict=True):
        state = auto_retry.recover(state, job, verdict.recovered(found), facts)
    return auto_retry.retry_stopped_jobs(state, facts, reader.with_fast_fails(reader.ci(state).leaves))


def update_index(visit: Visit, reader: Reader) -> None:
    """Write the entry. That must come before a green that rests on a quarantine, so that its end finds it."""
    facts, runtime, repo_id, entry = reader.pull(), visit.runtime, reader.api.repo.id, None
    if facts.pull.open and facts.config.follows_ci:
        entry = fan_out.entry(visit.state, facts, reader.ci(visit.state), reader.quarantines)
    if failing_pulls.write(runtime.redis, visit.lease.subject, entry, visit.lease.token) and entry:
        held = quarantines.holding(runtime.redis, repo_id, visit.now())
        # The repository may have gone through the index a moment ago.
        if fan_out.is_behind(entry, held, incidents.read(runtime.redis, repo_id)):
            visit.wake(visit.now())
        if entry.faults.to_recover:
            inbox.wake(runtime.queue, Subject(repo_id, 0), visit.now(), runtime.clock)
