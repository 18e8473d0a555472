"""Make the changes that commands have asked for, other than starting and stopping builds."""

from dataclasses import replace

from bot.core.model.command_effects import CommandEffect, SetQuarantines, UpdateBranch
from bot.services.errors import try_each
from bot.store.records import quarantines
from workers.pull import branch_updates
from workers.reader import Reader
from workers.visit import Visit


def make_all(visit: Visit, reader: Reader) -> None:
    """Take each effect as far as it can go. One that waits or fails holds up no other."""
    pending = [(request.id, effect) for request in visit.state.requests for effect in request.effects]
    try_each(lambda pair: _make(visit, reader, *pair), pending)


def _make(visit: Visit, reader: Reader, request_id: str, effect: CommandEffect) -> None:
    request = visit.state.request(request_id)
    assert request
    if isinstance(effect, UpdateBranch):
        branch_updates.advance(visit, reader, request, effect)
        return
    _set_quarantines(visit, reader, effect)
    left = tuple(other for other in request.effects if other is not effect)
    request = replace(request, effects=left, dry_run=reader.api.guard.is_read_only)
    visit.save(replace(visit.state.with_request(request), watched=True))


def _set_quarantines(visit: Visit, reader: Reader, effect: SetQuarantines) -> None:
    runtime, api = visit.runtime, reader.api
    if api.guard.is_read_only:
        for quarantine in effect.quarantines:
            action = "unquarantine" if quarantine.ended_at else "quarantine"
            api.guard.record_dry_run(f"quarantine {quarantine.key}", f"{action} {quarantine.test}")
        return
    quarantines.write(runtime.redis, api.repo.id, effect.quarantines, runtime.clock.host())
    reader.read.quarantines = None
