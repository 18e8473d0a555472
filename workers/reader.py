"""Read facts from GitHub and CI, each at most once until `refresh`. Nothing here changes the state."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from bot.core.checks import fast_fail, seen_runs
from bot.core.checks.job_status import JobStatus
from bot.core.checks.workflows import Workflow
from bot.core.commands.shared.selection import titled
from bot.core.config.schema import DEFAULTS_REPO
from bot.core.config.values import People
from bot.core.features import refresh, watching
from bot.core.model.facts import CiFacts, FailedTest, Issue, Labelling, PullFacts, Review, WorkflowEntry
from bot.core.model.jobs import MIRROR, Build, Check, Job, Run, Target
from bot.core.model.quarantined_test import Quarantine
from bot.core.model.state import State
from bot.core.model.systems import TRAITS
from bot.core.tasks import remembered
from bot.core.triage.flaky.by_test import History
from bot.quoting import may_quote
from bot.services.ci.driver import Context
from bot.services.ci.drivers import DRIVERS, driver_for
from bot.services.errors import NotDiscovered, Refused, ServiceError
from bot.services.github import branches, configs, issues, owner_defaults, people, pulls
from bot.services.github.actions import workflow_files
from bot.services.github.actions.run_jobs import jobs_of_run, pull_runs
from bot.services.github.api import Api
from bot.services.github.quota import QuotaMeter
from bot.services.github.webhook_cache import cached_listings
from bot.services.github.webhook_cache.commit_cache import CommitCache
from bot.services.github.webhook_cache.policy import CachePolicy
from bot.services.request_cache import RequestCache
from bot.services.write_guard import WriteGuard
from bot.store.cache import failures
from bot.store.limits import daily_starts
from bot.store.limits.rate_limits import Limits
from bot.store.limits.shares import Priority
from bot.store.queue.lease import KnownRepo, Lease
from bot.store.records import failing_tests, quarantines
from workers.runtime import Runtime


@dataclass
class _Read:
    pull: PullFacts | None = None
    commit: CommitCache | None = None  # the head commit's CI results
    on_servers: dict[str, Future[list[Job]]] = field(default_factory=dict)
    servers_polled: bool = False
    quarantines: dict[str, Quarantine] | None = None
    corrected: tuple[CiFacts, object, CiFacts] | None = None  # memo of `_corrected`: input, state used, result


@dataclass
class LogReads:
    """The progress of the log reads that this visit asked for."""

    pending: bool = False
    errors: set[str] = field(default_factory=set)  # keys of the logs whose read errors this visit has seen


@dataclass(frozen=True)
class Reader:
    """A visit's read access to GitHub and CI. It implements the core's `Lookups`, which documents those methods."""

    runtime: Runtime
    lease: Lease
    known: KnownRepo
    api: Api
    before_ci_read: Callable[[str], None]  # called with a commit's SHA before its CI is read
    read: _Read = field(default_factory=_Read)
    logs: LogReads = field(default_factory=LogReads)
    may_use_cache: bool = False
    other_pull: int = 0

    @staticmethod
    def new(runtime: Runtime, lease: Lease, known: KnownRepo, before_ci_read: Callable[[str], None]) -> "Reader":
        installation = (runtime.settings.app_id and known.repo.installation) or 0
        limits = Limits(runtime.redis, installation, runtime.settings.write_limits, lease.subject)
        api = Api(
            runtime.client,
            runtime.redis,
            runtime.pool,
            RequestCache(runtime.redis, known.repo.id),
            QuotaMeter(limits, runtime.clock),
            WriteGuard(known.repo, lease, runtime.settings, known.read_only_as),
            runtime.overrides,
        )
        return Reader(runtime, lease, known, api, before_ci_read)

    @property
    def first_seen(self) -> float:
        return self.runtime.clock.from_host(self.known.first_seen, self.known.offset)

    @property
    def live_since(self) -> float:
        """When the repository left read-only mode, or 0. In whole seconds, to compare with GitHub's times."""
        since = self.known.live_since
        if since is None or self.api.guard.is_read_only:
            return 0
        return int(self.runtime.clock.from_host(since, self.known.offset))

    @property
    def number(self) -> int:
        return self.other_pull or self.lease.subject.number

    @property
    def context(self) -> Context:
        runtime = self.runtime
        return Context(self.api, self.number, runtime.settings, runtime.clock, self.lease.token, self.may_use_cache)

    @property
    def has_read_pull(self) -> bool:
        return self.read.pull is not None

    @property
    def has_read_ci(self) -> bool:
        return bool(self.read.commit and self.read.commit.latest)

    @property
    def used_cache(self) -> bool:
        return bool(self.read.commit and self.read.commit.rests_on_webhooks)

    def at(self, priority: Priority) -> "Reader":
        """Return a reader that shares this one's reads, and makes its calls at another priority."""
        return replace(self, api=self.api.at(priority))

    def of_pull(self, number: int) -> "Reader":
        """Return a reader of another pull request's builds. It has its own cache, so call its `api.save`."""
        return replace(self, api=self.api.detached(), read=_Read(), other_pull=number)

    def cached(self) -> "Reader":
        """Return a reader whose `ci` and `checks` may use the webhook cache. Never start or stop a build on those."""
        return replace(self, may_use_cache=True)

    def refresh(self, keep_pull: bool = False) -> None:
        self.read.pull = self.read.pull if keep_pull else None
        self.read.commit, self.read.on_servers, self.read.quarantines = None, {}, None
        self.api.cache.clear()

    def read_ahead(self, head: str) -> None:
        self.before_ci_read(head)
        cached_listings.read_ahead(self.api, head)

    def pull(self) -> PullFacts:
        now, settings, api = self.runtime.clock, self.runtime.settings, self.api
        if self.read.pull is None:
            config, login = api.pool.submit(configs.read_repo_config, api), api.pool.submit(api.client.login)
            pull = replace(pulls.read_pull(api, self.number), mirror=config.result()[0].mirror_of(self.number))
            self.read.pull = PullFacts(
                now(),
                settings.name,
                login.result(),
                settings.poll_seconds,
                self.first_seen,
                pull,
                *config.result(),
                self.live_since,
                configs.reviews_since(api, config.result()[0]),
                settings.page_of(api.repo.name, pull.number, pull.private),
            )
        return replace(self.read.pull, now=now())

    def ci(self, state: State) -> CiFacts:
        facts, read, commit = self.pull(), self.read, self._head_cache()
        read_ci = partial(self._read_ci, state, facts)

        def judge(ci: CiFacts) -> list[JobStatus]:
            return watching.run_jobs(self._corrected(ci, state), facts.config, state)

        if self.may_use_cache and (
            known := commit.known(self.api, read_ci, judge, self.cache_policy(state), state.head.green)
        ):
            return self._corrected(known, state)
        if not self.may_use_cache and read.servers_polled:  # a command may make calls that a poll was denied
            read.servers_polled = False
            if any(job.stale_until for jobs in read.on_servers.values() for job in jobs.result()):
                commit.forget_fresh()
                read.on_servers = {}
        self.before_ci_read(facts.pull.head)
        return self._corrected(commit.fresh(self.api, read_ci), state)

    def earlier_ci(self, sha: str) -> CiFacts:
        """Return what CI lists for a commit that was the head before."""
        facts = self.pull()
        facts = replace(facts, pull=replace(facts.pull, head=sha))
        return replace(self, read=_Read(facts))._read_ci(State(), facts, self.api)

    def cache_policy(self, state: State) -> CachePolicy:
        facts = self.pull()
        rules = facts.config.summary
        return CachePolicy(
            facts.poll_seconds,
            covers_runs=not state.active(),  # a command must not wait for a lost webhook
            # If a run's known failure is excused, a lost one may be what blocks, and the run can be deleted unread.
            covers_failed_runs=not (rules and (rules.optional or self.quarantines())),
            is_idle=refresh.has_only_new_rules(state, facts),
        )

    def _head_cache(self) -> CommitCache:
        facts = self.pull()
        self.read.commit = self.read.commit or CommitCache(facts.pull.head, facts.poll_seconds)
        return self.read.commit

    def _read_ci(self, state: State, facts: PullFacts, api: Api) -> CiFacts:
        declared, context = defaultdict(list), replace(self.context, api=api)
        asked = remembered.asked_jobs(state) if facts.config_error else ()
        for job in {job.target.key: job for job in (*asked, *facts.config.declared_jobs)}.values():
            declared[job.target.system].append(job)
        pushed_at = state.head.seen_at if state.head.unannounced else state.pushed_at
        reads = {
            system: partial(driver.jobs, context, declared[system], facts, pushed_at)
            for system, driver in DRIVERS.items()
            if declared[system] or (TRAITS[system].discovered and not TRAITS[system].server_kind)
        }
        # Read the CI servers in parallel with GitHub's runs. The Actions drivers then find those runs cached.
        begun = self.read.on_servers
        self.read.servers_polled |= self.may_use_cache and not begun
        begun |= {
            name: api.pool.submit(read)
            for name, read in reads.items()
            if TRAITS[name].server_kind and name not in begun
        }
        runs = pull_runs(api, facts.pull)
        found = [job for name, read in reads.items() for job in (begun[name].result() if name in begun else read())]
        parts = tuple(job for job in found if job.part_of)
        return CiFacts(tuple(job for job in found if not job.part_of), tuple(runs), parts)

    def _corrected(self, ci: CiFacts, state: State) -> CiFacts:
        """Return the jobs with their titles, and with what the state remembers of their builds.

        The last result is memoized, since every step asks for the jobs and titling a thousand of them is slow.
        """
        memo = self.read.corrected
        key = state.head.sha, state.head.stopped, state.head.runs, state.remembered, remembered.unfollowed(state)
        if memo and memo[0] is ci and memo[1] == key:
            return memo[2]
        state = self.with_unlisted(state, ci)
        pull = self.pull().pull
        seen = [known for known in state.head.runs if known.run.event != MIRROR or known.run.branch == pull.mirror]
        seen = seen if state.head.sha == pull.head else []
        jobs = titled([remembered.corrected(job, state) for job in seen_runs.restored(ci, seen).jobs])
        parts = [remembered.corrected(job, state) for job in (*ci.parts, *self._dispatched_legs(jobs))]
        parts = list(titled([*jobs, *parts])[len(jobs) :]) if parts else []
        result = replace(ci, jobs=self.with_fast_fails(jobs), parts=self.with_fast_fails(parts))
        self.read.corrected = ci, key, result
        return result

    def _dispatched_legs(self, jobs: Sequence[Job]) -> Iterator[Job]:
        """Yield the jobs in each dispatch job's result, and in its latest run with each other set of arguments."""
        for job in (job for job in jobs if not job.target.traits.listed):
            latest = {job.target.name_with(build.args): build.run_id for build in (*job.builds, *job.side_builds)}
            for name, run_id in latest.items():
                for leg in self._legs_in(run_id) if run_id else ():
                    yield replace(leg, target=replace(leg.target, dispatch=name), part_of=job.target.key)

    def _legs_in(self, run_id: int) -> list[Job]:
        try:
            return [leg for leg in jobs_of_run(self.api, run_id) if not leg.target.whole_run]
        except Refused:  # the run has been deleted
            return []

    def with_fast_fails(self, jobs: Sequence[Job]) -> tuple[Job, ...]:
        """Return the jobs with their fast-fails marked, going by the logs that have been read. This reads no log."""
        if not (suspects := fast_fail.suspects(jobs)):
            return tuple(jobs)
        log_ids = [failures.log_id(job, build, configs.triage_keys(self.api)) for job, build in suspects]
        read = failures.read_all(self.runtime.redis, self.api.repo.id, log_ids)
        blames = {build.ref: found.blames for (_, build), found in zip(suspects, read, strict=True) if found}
        return fast_fail.marked(jobs, {ref: message for ref, message in blames.items() if message})

    def checks(self) -> tuple[Check, ...]:
        return self._head_cache().checks(self.api, self.may_use_cache)

    def files(self) -> tuple[str, ...] | None:
        return pulls.read_files(self.api, self.number)

    def reviews(self) -> list[Review]:
        return pulls.verdicts(self.api, self.number)

    def recent_starts(self, login: str) -> list[float]:
        return daily_starts.recent(self.runtime.redis, self.api.repo.id, login, self.runtime.clock())

    def is_maintainer(self, login: str) -> bool:
        return people.is_maintainer(self.api, login, people.read_role(self.api, login), self.pull().config)

    def is_among(self, login: str, listed: People) -> bool:
        return people.is_among(self.api, login, listed)

    def labellings(self) -> list[Labelling]:
        return pulls.labellings(self.api, self.number)

    def workflow(self, run: Run) -> Workflow | None:
        return workflow_files.of_run(self.api, run)

    def workflows(self) -> tuple[Workflow, ...]:
        return workflow_files.all_at(self.api, self.pull().pull.base)

    def workflow_files(self, ref: str) -> Collection[str]:
        return workflow_files.blobs(self.api, ref).keys()

    def workflow_at(self, ref: str, file: str) -> Workflow | None:
        return self.api.cache.memo(f"workflow {file} at {ref}", partial(workflow_files.at, self.api, ref, file))

    def workflow_entries(self) -> dict[str, WorkflowEntry]:
        return workflow_files.entries(self.api)

    def is_mirrored(self) -> bool:
        pull = self.pull().pull
        latest = self._head_cache().latest or CiFacts()
        return any(run.event == MIRROR for run in latest.runs) or pulls.tip_of(self.api, pull.mirror) == pull.head

    def is_up_to_date(self) -> bool:
        pull = self.pull().pull
        tip = pulls.tip_of(self.api, pull.base)
        return bool(tip) and pulls.contains(self.api, pull.head, tip)

    def head_message(self) -> str:
        return pulls.commit_message(self.api, self.pull().pull.head)

    def pull_template(self) -> str:
        return self.api.cache.once(
            f"template for {self.pull().pull.head}", str, partial(pulls.read_pull_template, self.api)
        )

    def proposed_file(self, path: str) -> bytes:
        return pulls.read_file(self.api, path, ref=self.pull().pull.head) or b""

    def holds_defaults(self) -> bool:
        return self.api.repo.name.partition("/")[2] == DEFAULTS_REPO

    def owner_defaults(self) -> bytes:
        return owner_defaults.read(self.api).data

    def quarantines(self) -> dict[str, Quarantine]:
        """Read them once, so that all of a visit's steps agree."""
        if self.read.quarantines is None:
            self.read.quarantines = quarantines.holding(self.runtime.redis, self.api.repo.id, self.runtime.clock())
        return self.read.quarantines

    def failed_tests(self) -> list[FailedTest]:
        is_private = self.pull().pull.private

        def is_quotable(test: History) -> bool:
            return any(may_quote(self.runtime.settings, run.source, is_private) for run in test.recent)

        tests = failing_tests.every(self.runtime.redis, self.api.repo.id)
        return [FailedTest(test.name, tuple(test.jobs), is_quotable(test)) for test in tests]

    def issue(self, number: int) -> Issue | None:
        return issues.read_issue(self.api, number)

    def required_checks(self) -> list[str]:
        return branches.required_checks(self.api, self.pull().pull.base)

    def with_unlisted(self, state: State, ci: CiFacts | None = None) -> State:
        """Return the state with fresh results for the unlisted builds that no task follows.

        An unlisted build is one that CI doesn't tie to the pull request. Someone may have started or re-run it by hand.
        """
        jobs = (ci or (self.read.commit and self.read.commit.latest) or CiFacts()).jobs
        state, found = remembered.adopt(state, jobs, self.runtime.clock()), []
        for unlisted in remembered.unfollowed(state):
            # The build may have been deleted, and a server that is down must not hide the other systems' jobs.
            with suppress(ServiceError if unlisted.intent.target.server else Refused):
                build = driver_for(unlisted.intent.target).follow(self.context, unlisted.intent, unlisted.build)
                found.append(replace(unlisted, build=build or unlisted.build))
        return remembered.with_unlisted(state, found)

    def builds(self, target: Target) -> list[Build]:
        """Return the job's latest builds on any commit; none if its system doesn't know this pull request or branch."""
        try:
            found = driver_for(target).builds(self.context, target, math.inf)
            if found and target.branch and target.server and not target.traits.listed:
                # One job builds everything, so only its commit tells the branch's build from a pull request's.
                heads = branches.recent_heads(self.api, target.branch)
                return [build for build in found if build.sha in heads]
            return found
        except (Refused, NotDiscovered):
            return []
