"""The words for how a command has ended, or for what it waits. The audit trail stores them for every page."""

from enum import StrEnum


class Outcome(StrEnum):
    # It is under way
    STARTING = "starting"
    RUNNING = "running"
    CANCELLING = "cancelling"
    IN_PROGRESS = "in progress"  # with something other than a build
    # It waits
    WAITS_FOR_APPROVAL = "waits for approval"
    WAITS_FOR_A_PERSON = "waits for a person"  # in CI, as to approve a deployment
    WAITS_FOR_CONFIG = "waits for runci.yml"
    WAITS_FOR_CI = "waits for CI"
    WAITS_FOR_QUOTA = "waits for quota"
    WAITS_TO_RETRY = "waits to retry"
    # Its comment is stored, and waits to be read
    WAITS_FOR_A_WORKER = "waits for a worker"
    WAITS_ITS_TURN = "waits its turn"
    WAITS_FOR_ACCESS = "waits for access"
    # Its builds have ended
    PASSED = "passed"
    FAILED = "failed"
    CANCELLED = "cancelled"
    INCOMPLETE = "incomplete"  # some of what was asked for has no result
    # It has ended without a build
    APPROVED = "approved"
    OVERRIDDEN = "overridden"
    QUARANTINED = "quarantined"
    UNQUARANTINED = "unquarantined"
    UPDATED = "updated"
    ANSWERED = "answered"
    NOTHING_DONE = "nothing done"
    # It was not carried out
    NOT_ALLOWED = "not allowed"  # for this person
    NOT_UNDERSTOOD = "not understood"
    REFUSED = "refused"  # for any other reason, such as a wrong SHA
    NOT_STARTED = "not started"
    NOT_CANCELLED = "not cancelled"
    NOT_UPDATED = "not updated"
    SET_ASIDE = "set aside"
    READ_ONLY = "read-only"
