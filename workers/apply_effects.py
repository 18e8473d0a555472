"""Compare a feature's effects (labels, statuses, comments) with what is on GitHub, and write only the difference."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps

from bot.core.features import shared_head
from bot.core.features.effects import Feature, PutComment, SetLabel, SetStatus, SetSummary
from bot.core.model.facts import CommitStatus, Pull
from bot.core.model.state import State
from bot.services.github import pulls
from bot.services.github.api import Api
from bot.services.github.webhook_cache import cached_statuses
from bot.services.github.webhook_cache.policy import CachePolicy
from bot.store.limits.shares import Priority
from bot.store.records import heads, verdicts
from workers.posts import publish
from workers.reader import Reader
from workers.steps import Step
from workers.visit import Visit


def effect_step(feature: Feature, only_if: Callable[[State], bool] = lambda state: True) -> Step:
    """Return a step that applies the feature's effects. If `only_if` is false, the step reads and writes nothing."""

    @wraps(feature)
    def step(visit: Visit, reader: Reader) -> None:
        if not only_if(visit.state):
            return
        facts, api = reader.pull(), reader.api
        wanted, done = feature(visit.state, facts, reader), True
        _set_labels(api, facts.pull, [effect for effect in wanted.effects if isinstance(effect, SetLabel)])
        for effect in wanted.effects:
            if isinstance(effect, SetStatus):
                _set_status(visit, api, reader.cache_policy(visit.state), facts.pull.head, effect)
            elif isinstance(effect, SetSummary):
                _set_summary(visit, api, reader.cache_policy(visit.state), facts.pull.head, effect)
            elif isinstance(effect, PutComment):
                done &= publish(visit, api.at(Priority.LABEL) if effect.is_result else api, effect)
        if done and wanted.then:
            visit.save(wanted.then(visit.state))

    return step


def _set_labels(api: Api, pull: Pull, labels: list[SetLabel]) -> None:
    for label in labels:
        if not label.on and pull.has_label(label.name):
            pulls.remove_label(api, pull.number, label.name)
    if missing := [label.name for label in labels if label.on and not pull.has_label(label.name)]:
        pulls.add_labels(api, pull.number, missing)


def _set_status(visit: Visit, api: Api, policy: CachePolicy, sha: str, effect: SetStatus) -> None:
    # A status belongs to the commit, and anyone can open a second pull request from it. The first one sets it.
    earlier = heads.earlier_pulls(visit.runtime.redis, visit.lease.subject, sha, visit.now())
    if not any(number == heads.QUEUE or pulls.is_open_at(api, number, sha) for number in earlier):
        write_status(api if earlier else replace(api, cache_policy=policy), sha, effect.status, *effect.or_else)


def _set_summary(visit: Visit, api: Api, policy: CachePolicy, sha: str, effect: SetSummary) -> None:
    redis, subject = visit.runtime.redis, visit.lease.subject
    if heads.QUEUE in heads.earlier_pulls(redis, subject, sha, visit.now()):
        return
    known = verdicts.read(redis, subject.repo_id, sha)
    if is_new := known.get(subject.number) != effect.verdict:
        verdicts.write(redis, subject, sha, effect.verdict)
        known = verdicts.read(redis, subject.repo_id, sha)  # another pull request may have written meanwhile
    others = [number for number in known if number != subject.number and pulls.is_open_at(api, number, sha)]
    if others and is_new:  # another's visit may be about to write what it read a moment ago
        visit.subscriptions.wake_others(sha)
    status = shared_head.combined({number: known[number] for number in others} | {subject.number: effect.verdict})
    # The cache doesn't follow another pull request's writes, and is no proof that our last green has been replaced.
    shown = cached_statuses.commit_statuses(replace(api, cache_policy=policy), sha) if len(known) == 1 else None
    is_green = any(old.context.casefold() == status.context and old.state == "success" for old in shown or ())
    api = replace(api, cache_policy=policy) if shown is not None and is_green == visit.state.head.green else api
    write_status(api, sha, status, *(effect.or_else if status == effect.verdict.status else ()))


def write_status(api: Api, sha: str, wanted: CommitStatus, *or_else: CommitStatus) -> None:
    live = {status.context.casefold(): status for status in cached_statuses.commit_statuses(api, sha)}.get(
        wanted.context
    )
    current = (live.state, live.description, live.target_url or "") if live else None
    if all(
        current != (status.state, pulls.fit_description(status.description), status.url)
        for status in (wanted, *or_else)
    ):
        # Replace an outdated success at a high priority, so that a write limit can't leave the commit green.
        stale_green = live is not None and live.state == "success" != wanted.state
        pulls.set_status(api.at(Priority.WITHDRAWAL) if stale_green else api, sha, wanted)
