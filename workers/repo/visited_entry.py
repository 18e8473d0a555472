"""An entry of the merge queue as one visit sees it, for its retries and for the note on its pull request."""

from dataclasses import dataclass, replace
from functools import cached_property

from bot.core.branches import merge_queue
from bot.core.branches.branch_retries import Commit
from bot.core.checks.job_status import JobStatus
from bot.core.config.schema import Config
from bot.core.incidents import hits
from bot.core.model.facts import CiFacts
from bot.core.model.jobs import Job
from bot.core.model.repo_state import MergeGroup
from bot.core.tasks.task import Explanation
from bot.core.triage.flaky import history
from bot.services.github import pulls
from workers.failures import branch_verdicts
from workers.reader import Reader
from workers.repo import retry_calls
from workers.visit import Visit


@dataclass(frozen=True)
class Entry:
    visit: Visit
    reader: Reader
    group: MergeGroup
    config: Config
    facts: merge_queue.GroupFacts
    limit: int  # of each job's automatic retries

    @property
    def number(self) -> int:
        """The entry's pull request; 0 if its branch names none."""
        return merge_queue.pull_number(self.group.branch) or 0

    def is_queued(self) -> bool:
        """Whether it is still in the queue. GitHub deletes the branch of an entry that leaves."""
        return pulls.tip_of(self.reader.api, merge_queue.branch_of(self.group)) == self.group.sha

    def statuses(self, ci: CiFacts) -> list[JobStatus]:
        return merge_queue.job_statuses(self.config, replace(self.facts, ci=ci))

    def with_fast_fails(self) -> CiFacts:
        return replace(self.facts.ci, jobs=branch_verdicts.with_fast_fails(self.reader, self.facts.ci.jobs))

    def commit(self, ci: CiFacts) -> Commit:
        branch = merge_queue.branch_of(self.group)
        commit = retry_calls.commit_of(self.visit, self.reader, self.group.sha, branch, ci, self.config, self.limit)
        return (
            replace(commit, quarantined=hits.quarantined_keys(self.statuses(ci))) if self.facts.quarantines else commit
        )

    def explain(self, job: Job) -> Explanation:
        return branch_verdicts.explain(self.reader, job, self._change)

    @cached_property
    def _change(self) -> branch_verdicts.Change:
        api = self.reader.api
        pull = pulls.read_pull(api, self.number)
        return branch_verdicts.Change(
            history.origin_of_pull(pull),
            pull.base,
            lambda: pulls.read_files(api, pull.number) or (),
            pull.private,
            self.facts.quarantines.keys(),
        )
