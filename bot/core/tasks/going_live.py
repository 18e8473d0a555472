"""When a read-only repository goes live, nothing that was asked for until then may happen."""

from dataclasses import replace

from bot.core.model.state import AfterMerge, Greeting, Post, Request, State
from bot.core.tasks.task import Done, Waiting, Why


def with_read_only(state: State, read_only: bool, live_since: float) -> State:
    """Record whether the repository is read-only. When it goes live, drop the dry run's requests and approvals.

    The state still says which greetings, retries and starts have been dealt with, so that no backlog is released.
    """
    if read_only or not state.read_only:
        return replace(state, read_only=read_only)
    return replace(
        state.with_head(
            approved={},
            cancels={},
            reruns=(),
            overrides=(),
            released_runs=(),
            label_moves=0,
            green=False,
            inherited=None,
        ),
        read_only=False,
        requests=tuple(request for request in state.requests if _was_made_while_live(request, state)),
        put_off=(),
        posts={key: replace(post, digest="") for key, post in state.posts.items() if post.id},
        withdrawn=(),
        last_starts={},
        refreshed_at=live_since,  # until something happens on the pull request, it gets only its statuses
        greeting=Greeting(welcomed=True),
        after_merge=AfterMerge(requested=state.closed),
    )


def _was_made_while_live(request: Request, state: State) -> bool:
    """Whether the request has nothing left to start, and has a reply on GitHub that must be kept up to date."""
    never_started = any(
        isinstance(task, Waiting) or (isinstance(task, Done) and task.why is Why.READ_ONLY) for task in request.tasks
    )
    return bool(state.posts.get(request.id, Post()).id) and not (never_started or request.effects)
