"""Find a secret that has been wrong from the start. With a token, the bot then knows no repository to catch up on."""

from contextlib import suppress

from bot.services.errors import ServiceError
from bot.services.github import probing
from bot.store.health import webhook_health
from bot.store.queue import rounds
from workers.runtime import Runtime

REFUSAL_SECONDS = 120  # a change's own webhooks come within this. A later bad signature may be anyone's


def look_for_missed(runtime: Runtime) -> None:
    """See whether a pull request that the token works on changed just before a signature was refused."""
    redis, clock = runtime.redis, runtime.clock
    health = webhook_health.read(redis)
    if runtime.settings.app_id or health.signed_at or health.loss or rounds.count(redis):
        return
    with suppress(ServiceError):  # GitHub's own probe tells of that
        for repo, changed_at in probing.latest_changes(runtime.token_reader, runtime.settings):
            if (at := clock.to_host(changed_at)) >= max(runtime.started_at, health.refused_at - REFUSAL_SECONDS):
                webhook_health.note_missed(redis, repo, at, clock.host())
