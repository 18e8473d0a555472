"""Every command, in the order of the help. Parsing, permissions, the help and the audit trail all read this table."""

from bot.core.commands import (
    approve,
    cancel,
    help,
    override,
    quarantine,
    retry,
    run,
    status,
    unquarantine,
    update_branch,
    why,
)

COMMANDS = (
    run.SPEC,
    retry.SPEC,
    cancel.SPEC,
    status.SPEC,
    why.SPEC,
    approve.SPEC,
    update_branch.SPEC,
    override.SPEC,
    quarantine.SPEC,
    unquarantine.SPEC,
    help.SPEC,
)
BY_VERB = {spec.verb: spec for spec in COMMANDS}
