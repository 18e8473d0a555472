"""Every Redis key, with what it holds and what bounds it. rq keeps its own keys under `rq:`.

The keys of an open pull request, its head and its repository are renewed daily, by `records/open_pulls.py`.
"""

import hashlib
from typing import NamedTuple

HOUR = 3600
DAY = 24 * HOUR


class Subject(NamedTuple):
    """What one lease covers: a pull request or, as number 0, the repository itself."""

    repo_id: int
    number: int

    def __str__(self) -> str:
        return f"{self.repo_id}-{self.number}"

    @staticmethod
    def parse(text: str) -> "Subject":
        repo_id, number = text.split("-")[:2]
        return Subject(int(repo_id), int(number))


APP = Subject(0, 0)  # the GitHub App itself, which has a lease and no inbox

DUE = "runci:due"  # sorted set: subject -> when to visit it; removed when a worker takes its lease
LEASES = "runci:leases"  # sorted set: subject -> when its lease ends; removed on release
HOLDERS = "runci:holders"  # hash: subject -> the holder's token; removed on release
SWEEPING = "runci:sweeping"  # set while a worker fills the rq queue; expires in seconds
WORKERS = "runci:workers"  # sorted set: worker -> its last heartbeat; each heartbeat removes silent workers
DEAD = "runci:dead"  # hash: id -> dead letter; at most DEAD_LIMIT; expires DEAD_SECONDS after the last is added
REPOS = "runci:repos"  # sorted set: repository -> its last event's time; each event trims it to REPO_SECONDS
AUDIT = "runci:audit"  # hash: command -> its entry in the audit trail; the latest AUDIT_LIMIT
AUDIT_ORDER = "runci:audit-order"  # sorted set: the commands in AUDIT by time; trimmed together with AUDIT
CLOCK = "runci:clock"  # hash: how far GitHub's time is ahead of the host's, and the host's latest time; lasts a day
APP_PROGRESS = "runci:app"  # hash of a few times: since when the App is served, and when its lists were read
COUNTERS = "runci:counters"  # hash: a fixed few names -> totals, for the metrics
# Hash: each service that is down or due a probe, the halted installations, and a few times about the webhook
PROBLEMS = "runci:problems"
WAITING = "runci:waiting"  # sorted set: subject -> since when a comment waits there; trimmed to INBOX_SECONDS
SIGN_IN_KEY = "runci:sign-in-key"  # random; with the client secret, it encrypts the viewers' cookies
PROBE = "runci:probe"  # never exists: the target of a write that only asks whether Redis takes writes

AUDIT_LIMIT = 1000
TRAIL_LIMIT = 200
DEAD_LIMIT = 1000
DEAD_SECONDS = 30 * DAY
QUOTA_SECONDS = DAY
REPO_SECONDS = 90 * DAY
INBOX_LIMIT = 500
INBOX_SECONDS = 30 * DAY
STATE_SECONDS = 90 * DAY
SEEN_SECONDS = 8 * DAY  # GitHub can redeliver for up to seven
COMMIT_SECONDS = 8 * DAY
UPDATE_SECONDS = 3 * DAY
JOB_UPDATE_SECONDS = 7 * HOUR
UPDATE_LIMIT = 5000  # CI reports in one hash; further reports are treated as lost webhooks
CACHE_SECONDS = DAY
DISPATCH_SECONDS = DAY
STARTS_SECONDS = DAY
IDLE_REPLY_SECONDS = HOUR
RECORD_SECONDS = 90 * DAY
FAILURE_SECONDS = 14 * DAY
LOCK_SECONDS = 3
JOBS_LIMIT = 500
HISTORY_LIMIT = 200
BRANCH_HISTORY_LIMIT = 40
EVIDENCE_LIMIT = 20
FAULTS_LIMIT = 20_000
TESTS_LIMIT = 10_000
EXCUSES_LIMIT = 500
INCIDENTS_LIMIT = 100
TIMELINE_LIMIT = 200
COUNTED_BUILDS_LIMIT = 20_000


def repo(repo_id: int) -> str:
    """Hash: a repository's name, installation, `first_seen`, clock offset, mode, configuration and comment filter.

    It has a fixed few fields, and expires REPO_SECONDS after the repository's last event or listing.
    """
    return f"runci:repo:{repo_id}"


def trail(repo_id: int, kind: str) -> tuple[str, str]:
    """Hash: id -> audit entry, for a repository's mentions or its dry-run writes; and a sorted set of the ids by time.

    Both keep the latest TRAIL_LIMIT entries, and expire in REPO_SECONDS.
    """
    return f"runci:trail:{repo_id}:{kind}", f"runci:trail-order:{repo_id}:{kind}"


def defaults(owner: str) -> str:
    """An owner's default configuration, or its absence, as last read. Expires in REPO_SECONDS."""
    return f"runci:defaults:{owner.casefold()}"


def inbox(subject: Subject) -> str:
    """List: the subject's unhandled events. Expires INBOX_SECONDS after the last one arrived.

    It takes INBOX_LIMIT events, or twice as many for the merge queue's.
    """
    return f"runci:inbox:{subject}"


def state(subject: Subject) -> str:
    """The subject's `State`. Expires in STATE_SECONDS."""
    return f"runci:state:{subject}"


def snapshot(subject: Subject) -> str:
    """What a pull request's page shows of its head, compressed. Expires in STATE_SECONDS."""
    return f"runci:snapshot:{subject}"


def busy_pulls(repo_id: int) -> str:
    """Hash: open pull request -> what runs or awaits approval there, while anything does. Expires in STATE_SECONDS."""
    return f"runci:busy-pulls:{repo_id}"


def timeline(subject: Subject) -> tuple[str, str]:
    """Hash: id -> what happened on a pull request; and a sorted set of the ids by time.

    Both keep the latest TIMELINE_LIMIT entries, and expire in STATE_SECONDS.
    """
    return f"runci:timeline:{subject}", f"runci:timeline-order:{subject}"


def seen(repo_id: int, event_id: str) -> str:
    """A flag that marks an event as seen, so that a duplicate is dropped. Expires in SEEN_SECONDS."""
    return f"runci:seen:{repo_id}:{event_id}"


def subscriptions(repo_id: int, sha: str) -> str:
    """Hash: subject -> its subscription to this commit's CI updates. Expires in COMMIT_SECONDS."""
    return f"runci:commit:{repo_id}:{sha}"


def commit_updates(repo_id: int, sha: str) -> str:
    """Hash: the latest report on each of a commit's runs and checks. At most UPDATE_LIMIT, for UPDATE_SECONDS."""
    return f"runci:news:{repo_id}:{sha}"


def job_updates(repo_id: int, run_id: int) -> str:
    """Hash: the latest report on each job of a run. At most UPDATE_LIMIT, for JOB_UPDATE_SECONDS."""
    return f"runci:job-news:{repo_id}:{run_id}"


def heads(repo_id: int, sha: str) -> str:
    """Sorted set: pull request -> when we first set a status for it on this commit. Expires in STATE_SECONDS."""
    return f"runci:heads:{repo_id}:{sha}"


def idle_pulls(repo_id: int) -> str:
    """Set: the open pull requests that won't poll soon. Each leaves it when it closes. Expires in STATE_SECONDS."""
    return f"runci:idle-pulls:{repo_id}"


def lagging(repo_id: int) -> str:
    """Sorted set: pull request -> until when its decoration waits. A visit removes it. Expires in STATE_SECONDS."""
    return f"runci:lagging:{repo_id}"


def verdicts(repo_id: int, sha: str) -> str:
    """Hash: pull request -> its own summary of this commit. Expires in COMMIT_SECONDS."""
    return f"runci:verdicts:{repo_id}:{sha}"


def dispatches(repo_id: int, workflow: str) -> str:
    """Hash: intent -> when it dispatched this workflow, and its run. Trimmed to, and expires in, DISPATCH_SECONDS."""
    return f"runci:dispatches:{repo_id}:{_digest(workflow)}"


def starts(repo_id: int, login: str) -> str:
    """Sorted set: a person's start -> its time. At most `allow.starts_per_day`, each for STARTS_SECONDS."""
    return f"runci:starts:{repo_id}:{login.casefold()}"


def cache(repo_id: int, question: str) -> str:
    """A cached response with its ETag, or a cached value or flag. Expires in CACHE_SECONDS, or at a flag's own time."""
    return f"runci:cache:{repo_id}:{_digest(question)}"


def idle_replies(repo_id: int, login: str, kind: str) -> str:
    """Set: this person's comments that got a reply and started nothing. Expires in IDLE_REPLY_SECONDS."""
    return f"runci:idle:{repo_id}:{login.casefold()}:{kind}"


def quota(installation: int) -> str:
    """Hash: the rate limit as GitHub last reported it, and the pauses after refusals. Expires in QUOTA_SECONDS."""
    return f"runci:quota:{installation}"


def writes(installation: int) -> str:
    """Sorted set: the installation's writes to GitHub, by time. Trimmed to the last hour, and expires in an hour."""
    return f"runci:writes:{installation}"


def new_comments(installation: int) -> str:
    """Sorted set: those of the installation's `writes` that posted a comment. Trimmed and expired in the same way."""
    return f"runci:new-comments:{installation}"


def write_line(installation: int, priority: str, is_hourly: bool) -> str:
    """Hash: subject -> since and until when its write is delayed. Trimmed by each entry, and expires in two hours."""
    return f"runci:write-line:{installation}:{priority}:{'hour' if is_hourly else 'minute'}"


def spent(installation: int, resets_at: float) -> str:
    """Hash: repository -> its charged calls in one period of the quota. Expires in an hour."""
    return f"runci:spent:{installation}:{resets_at:.0f}"


def listing(installation: int) -> str:
    """When the installation's repositories were last listed. Expires in REPO_SECONDS."""
    return f"runci:listing:{installation}"


def token(installation: int, sealed_by: str) -> str:
    """The installation's token, encrypted. Expires shortly before the token does."""
    return f"runci:token:{installation}:{sealed_by}"


def lock(name: str) -> str:
    """A lock, held while one worker does something on behalf of all. Expires in LOCK_SECONDS.

    `repos.note_archived` also keeps its flag under such a key, for REPO_SECONDS.
    """
    return f"runci:lock:{_digest(name)}"


def outage(server: str) -> str:
    """Hash: until when a hung CI server gets no reads, and which visit is probing it. Expires in an hour."""
    return f"runci:outage:{server}"


def server_calls(account: str) -> str:
    """Sorted set: the last minute's calls to a CI server. Expires in an hour."""
    return f"runci:server-calls:{_digest(account)}"


def server_block(account: str) -> str:
    """The time until which a CI server has asked for no calls. Expires in an hour."""
    return f"runci:server-block:{_digest(account)}"


def jobs(repo_id: int) -> str:
    """Sorted set: job -> when its history was last added to. The latest JOBS_LIMIT; expires in RECORD_SECONDS."""
    return f"runci:jobs:{repo_id}"


def history(repo_id: int, job: str) -> str:
    """Hash: build -> its outcome, for one job. Expires in RECORD_SECONDS.

    It keeps HISTORY_LIMIT: the latest BRANCH_HISTORY_LIMIT of the repository's branches, and the latest of the rest.
    """
    return f"runci:history:{repo_id}:{_digest(job)}"


def flake_evidence(repo_id: int, signature: str) -> str:
    """Hash: commit, or outsider's login -> evidence that the failure with this signature or fault id is flaky.

    It keeps the latest EVIDENCE_LIMIT entries, and expires in RECORD_SECONDS.
    """
    return f"runci:witnesses:{repo_id}:{_digest(signature)}"


def fault_jobs(repo_id: int) -> tuple[str, str]:
    """Hash: fault or test -> the last few jobs that had it; and a sorted set of its fields, in order of eviction.

    Both keep FAULTS_LIMIT entries, each for RECORD_SECONDS.
    """
    return f"runci:fault-jobs:{repo_id}", f"runci:fault-jobs-order:{repo_id}"


def tests(repo_id: int) -> tuple[str, str]:
    """Hash: test -> its history; and a sorted set of its fields, in order of eviction.

    Both keep TESTS_LIMIT entries, each for RECORD_SECONDS after the test's last failure.
    """
    return f"runci:tests:{repo_id}", f"runci:tests-order:{repo_id}"


def listed_tests(repo_id: int) -> str:
    """Hash: test -> the short form of its history, for the notable ones of `tests`. Trimmed and expired with that."""
    return f"runci:listed-tests:{repo_id}"


def flaky_tests(repo_id: int) -> str:
    """Sorted set: test -> its flakes, for those of `tests` that have any. Trimmed and expired with that."""
    return f"runci:flaky-tests:{repo_id}"


def flaky_jobs(repo_id: int) -> str:
    """Sorted set: job -> how flaky its history is, if at all. The worst JOBS_LIMIT; expires in RECORD_SECONDS."""
    return f"runci:flaky-jobs:{repo_id}"


def flake_time(repo_id: int) -> str:
    """Hash: week -> the seconds of the builds that flaked. Trimmed to, and expires in, RECORD_SECONDS."""
    return f"runci:flake-time:{repo_id}"


def base_jobs(repo_id: int) -> tuple[str, str]:
    """Hash: job -> its latest builds on the default branch; and a sorted set of its fields, in order of eviction.

    Both keep JOBS_LIMIT entries, each for RECORD_SECONDS.
    """
    return f"runci:base-jobs:{repo_id}", f"runci:base-jobs-order:{repo_id}"


def counted_builds(repo_id: int) -> str:
    """Sorted set: what `tests` and `flake_time` have counted -> when. The latest COUNTED_BUILDS_LIMIT.

    Expires in RECORD_SECONDS.
    """
    return f"runci:tests-counted:{repo_id}"


def excuses(subject: Subject) -> str:
    """Hash: fault -> the evidence that it isn't this pull request's. At most EXCUSES_LIMIT, for RECORD_SECONDS."""
    return f"runci:excuses:{subject}"


def quarantines(repo_id: int) -> str:
    """Hash: test -> its latest quarantine. Each write drops those that have expired. Expires in RECORD_SECONDS."""
    return f"runci:quarantines:{repo_id}"


def incidents(repo_id: int) -> str:
    """Hash: id -> incident. At most INCIDENTS_LIMIT, each until days after its end. Expires in RECORD_SECONDS."""
    return f"runci:incidents:{repo_id}"


def failing_pulls(repo_id: int) -> str:
    """Hash: open pull request -> its faults. Each leaves it when it passes or closes. Expires in STATE_SECONDS."""
    return f"runci:failing-pulls:{repo_id}"


def failure(repo_id: int, reading: str) -> str:
    """The excerpt, signature and faults of one log. Expires in FAILURE_SECONDS."""
    return f"runci:failure:{repo_id}:{_digest(reading)}"


def log_errors(subject: Subject) -> str:
    """Hash: log -> why it couldn't be read for this subject. Expires in an hour."""
    return f"runci:log-errors:{subject}"


def access(repo_id: int, question: str) -> str:
    """A check of who may see the pages, its lock, or the last webhook that outdated such checks.

    Expires in an hour or, for the check of the repository itself, in REPO_SECONDS.
    """
    return f"runci:access:{repo_id}:{_digest(question)}"


def counted(command: str) -> str:
    """Set: which counters this command has already been added to. Expires in SEEN_SECONDS."""
    return f"runci:counted:{command}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24]
