"""The one comment that holds the greeting, the summary's table, or both."""

from bot.core.branches import queue_note
from bot.core.features import greeting, refresh, summary, summary_causes, summary_comment
from bot.core.features.effects import Effects, PutComment
from bot.core.model.facts import Lookups, PullFacts
from bot.core.model.state import Post, State
from bot.core.replies import layout

GAP_SECONDS = 8  # so that a minute's burst makes at most nine edits
LATE_SECONDS = 120


def show(state: State, facts: PullFacts, lookups: Lookups) -> Effects:
    rules, posted = facts.config.summary, state.posts.get(greeting.KEY, Post()).id
    # A running command brings no new jobs, so reading them again for the greeting would only cost quota.
    busy = posted and state.active()
    if not facts.pull.open or not (rules or (greeting.is_unsettled(state, facts) and not busy)):
        return Effects()
    ci = lookups.ci(state)
    jobs = ci.jobs
    if ci.arriving or (posted and not jobs and not rules) or (posted and summary.awaits_first_run(state, facts, ci)):
        return Effects()
    if summary_causes.hold_until(state, facts.now):
        return Effects()
    welcome = greeting.paragraphs(facts, jobs) if state.greeting.at else []
    has_news = queue_note.is_shown(state)  # which is worth a comment even on a passive pull request
    has_table = rules and (jobs or posted or has_news)
    table, stage = summary_comment.text(state, facts, lookups, welcome) if has_table else ("", "")
    if not (table or welcome):
        return Effects()
    stage += "".join(welcome) if stage and greeting.is_unsettled(state, facts) else ""
    body, is_result = table or layout.fit(welcome), bool(table) and not stage
    # Redis may have been wiped, or restored from before the comment was posted.
    opened_at = facts.pull.created_at
    since = opened_at if opened_at < facts.first_seen - 5 or facts.now > opened_at + LATE_SECONDS else 0
    only_edits = refresh.is_passive(state, facts) and not has_news
    return Effects((PutComment(greeting.KEY, body, GAP_SECONDS, bool(rules), stage, is_result, since, only_edits),))
