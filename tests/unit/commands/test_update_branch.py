"""`update branch`: when it is tried, and what the head that follows it inherits."""

import re
import shlex
from dataclasses import replace

import pytest

from bot.core.model.facts import MergeCommit, Review
from bot.core.model.jobs import UNKNOWN_USER, Result
from bot.core.model.state import Rerun
from bot.core.replies import merge_notes, reply
from bot.core.tasks import base_merge, head_commit, standing_approvals
from tests.cases import NEXT_SHA, OPENED_AT, RELEASER, SHA, Conversation, facts, job
from tests.world import AUTHOR, MAINTAINER

TRIED = "asking GitHub to merge `main` into `aaaaaaa`"
LATER = OPENED_AT + 60  # than the first comment


@pytest.mark.parametrize(
    ("login", "text", "situation", "said"),
    [
        (AUTHOR, "please update the branch", {}, TRIED),
        (AUTHOR, f"update branch {SHA[:7]}", {}, TRIED),
        (AUTHOR, "update branch\n@bot update this branch", {}, TRIED),
        (AUTHOR, "update branch 1234567", {}, "is not its head"),
        (AUTHOR, "update branch", {"fork": False}, "and the author of a fork's pull request may"),
        (AUTHOR, "update branch", {"config": "allow: {author: never}"}, "write access) may"),
        (MAINTAINER, "update branch", {"fork": False, "allows_edits": False}, TRIED),
        (MAINTAINER, "update branch", {"allows_edits": False}, "doesn't allow edits"),
        (MAINTAINER, "update branch", {"conflicts": True}, "conflicts with its base"),
    ],
)
def test_when_it_is_tried(login, text, situation, said):
    answer = Conversation(facts(**situation)).say(login, text)
    assert said in answer.body
    assert (len(answer.request.effects), answer.request.refused) == (said == TRIED, said != TRIED)
    assert ("git merge FETCH_HEAD" in answer.body) == (login == MAINTAINER and said != TRIED)


@pytest.mark.parametrize(
    ("head", "pushed_at", "sha", "said"),
    [
        ({}, 0, "", TRIED),  # our first sight of an old pull request
        ({}, OPENED_AT, "", TRIED),  # a late webhook
        ({}, LATER, "", "the head has moved"),
        ({}, OPENED_AT + 10, "", "can't be sure"),  # in the comment's own second
        ({"unannounced": True}, 0, "", "can't be sure"),
        ({"unannounced": True}, 0, SHA[:7], "can't be sure"),
        ({"unannounced": True}, 0, SHA, TRIED),
    ],
)
def test_a_head_that_we_learned_of_after_the_comment(head, pushed_at, sha, said):
    talk = Conversation(facts())
    talk.state = replace(talk.state.with_head(since=LATER, **head), pushed_at=pushed_at)
    assert said in talk.say(MAINTAINER, f"update branch {sha}").body


def test_nothing_is_tried_twice_or_needlessly():
    talk = Conversation(replace(facts(), up_to_date=True))
    assert "already up to date" in talk.say(AUTHOR, "update branch").body
    talk.known = facts()
    talk.say(AUTHOR, "update branch")
    assert "author has asked for this already" in talk.say(MAINTAINER, "update branch").body
    assert len(talk.state.updates()) == 1


def test_a_base_that_changed_after_the_comment():
    talk = Conversation(facts())
    talk.state = head_commit.on_new_base(talk.state, talk.facts.pull, LATER)
    assert "the base has changed" in talk.say(MAINTAINER, "update branch").body


@pytest.mark.parametrize("commands", [("update branch", "retry"), ("retry", "update branch")])
def test_it_shares_the_cooldown_with_starts(commands):
    talk = Conversation(facts(job(), config="allow: {cooldown: 60}"))
    assert ["cooldown" in talk.say(AUTHOR, text).body for text in commands] == [False, True]


@pytest.mark.parametrize("name", ["main", "-f", "+x", "a;b", "$(id)", "it's", "```", "@all", "<!--x", "a\u202eb"])
def test_a_branch_name_is_one_word_of_the_git_commands(name):
    pull = replace(facts().facts.pull, base=name, branch=name)
    prose, commands = re.fullmatch(r"(.*)\n\n```sh\n(.*)\n```", merge_notes.by_hand("why", pull)[1], re.S).groups()
    fetch, *others = commands.split("\n")
    ref = f"refs/heads/{name}" if name.isprintable() else "BASE_BRANCH"
    assert shlex.split(fetch) == ["git", "fetch", "https://github.example/acme/widget.git", ref]
    assert fetch.endswith("'") or re.fullmatch(r"[\w/@+-]+", ref)
    assert others == ["git merge FETCH_HEAD", "git push"] and "\u202e" not in prose


def test_the_git_commands_name_the_fork_since_a_maintainer_has_a_main_too():
    pull = facts(head_repo="author/widget").facts.pull
    assert "check out `main` of `author/widget` " in merge_notes.by_hand("why", replace(pull, branch="main"))[1]


OURS = MergeCommit(SHA, is_of_base=True, signed=True, author="bot", pusher="bot")
GPU = "jobs: {gpu: {dispatch: gpu.yml}, publish: {dispatch: publish.yml, only: {users: [releaser]}}}\n"
HELD = "held until a maintainer approves"


def send(talk, sha=NEXT_SHA):
    """Have the author ask, the bot call, and the head move. The new head has no builds."""
    request = talk.say(AUTHOR, "update branch").request
    (update,) = request.effects
    intent = base_merge.intent(talk.state, update, talk.facts, talk.known.ci(talk.state))
    talk.state = base_merge.with_update(talk.state, request.id, replace(update, intent=intent))
    talk.push(sha)
    talk.state = replace(talk.state, pushed_at=talk.facts.now)
    talk.known = replace(talk.known, jobs=talk.facts.config.declared_jobs)


def judge(talk, commit=OURS):
    """Return the reply, once the bot has stopped waiting to hear who pushed."""
    ((request, update),) = talk.state.updates()
    talk.facts = replace(talk.facts, now=talk.facts.now + base_merge.PUSHER_SECONDS)
    talk.state = base_merge.judged(talk.state, request, update, talk.facts, commit)
    return reply.text(talk.state.request(request.id), "bot", talk.state)


def may_run(talk, name="gpu"):
    return talk.say(AUTHOR, f"run ci [{name}]").rows[name]


@pytest.mark.parametrize(
    ("changes", "said", "approved", "limited"),
    [
        ({}, "The approval carries over", True, True),
        ({"signed": False}, "GitHub didn't sign it", False, True),
        ({"pusher": ""}, "can't confirm that I pushed it", False, True),
        ({"author": AUTHOR}, "can't confirm that I pushed it", False, True),
        ({"is_of_base": False}, "the base branch changed", False, True),
        ({"pusher": AUTHOR}, "not my merge", False, False),
        ({"into": "c" * 40}, "not my merge", False, False),
        ({"into": ""}, "not my merge", False, False),
    ],
)
def test_which_commit_inherits(changes, said, approved, limited):
    talk = Conversation(facts(job(result=Result.RUNNING), config=f"{GPU}summary: true"))
    for text in "ok to test", "cancel [unit]", "override [unit] the pool is down":
        talk.say(MAINTAINER, text)
    talk.state = talk.state.with_head(reruns=(Rerun("unit", "person", OPENED_AT),))
    assert talk.state.head.overrides
    send(talk)
    assert talk.state.head.reruns and not talk.state.head.approved
    assert said in judge(talk, replace(OURS, **changes))
    head, withdrawn = talk.state.head, [mark for mark in talk.state.withdrawn if mark.startswith(NEXT_SHA)]
    assert (bool(head.reruns), bool(head.cancels), bool(withdrawn), head.overrides) == (limited, limited, limited, ())
    assert (HELD not in may_run(talk)) == approved


def test_a_new_base_while_the_merge_is_checked():
    talk = Conversation(facts(config=GPU))
    talk.say(MAINTAINER, "ok to test")
    send(talk)
    talk.state = head_commit.on_new_base(talk.state, talk.facts.pull, talk.facts.now)
    assert "doesn't carry over" in judge(talk)
    assert HELD in may_run(talk)


@pytest.mark.parametrize(
    ("before", "meanwhile", "held"),
    [
        ([], [], True),
        (["ok to test"], [], False),
        (["run ci [gpu]"], [], False),
        (["ok to test", "run ci [gpu]", "cancel [gpu]"], [], True),
        (["run ci [gpu]"], ["run ci [gpu]", "cancel [gpu]"], True),
        (["ok to test"], ["run ci [gpu]", "cancel [gpu]"], True),
    ],
)
def test_what_maintainers_said_still_holds(before, meanwhile, held):
    talk = Conversation(facts(config=GPU))
    for text in before:
        talk.say(MAINTAINER, text)
    send(talk)
    for text in meanwhile:
        talk.say(MAINTAINER, text)
    judge(talk)
    assert (HELD in may_run(talk)) == held


@pytest.mark.parametrize(("reviewed_at", "held"), [(OPENED_AT + 1, True), (OPENED_AT + 25, False)])
def test_a_review_that_has_undone_a_cancel(reviewed_at, held):
    talk = Conversation(facts(config=f"{GPU}allow: {{review: true}}"))
    for text in "run ci [gpu]", "cancel [gpu]":
        talk.say(MAINTAINER, text)
    talk.known = replace(talk.known, given_reviews=(Review(MAINTAINER, "APPROVED", SHA, reviewed_at),))
    talk.state = standing_approvals.refreshed(talk.state, talk.facts, talk.known)
    send(talk)
    judge(talk)
    assert (HELD in may_run(talk)) == held


@pytest.mark.parametrize(("approver", "held"), [(MAINTAINER, True), (RELEASER, False)])
def test_only(approver, held):
    talk = Conversation(facts(config=GPU.replace("[releaser]", "[releaser, author]")))
    talk.say(approver, "ok to test")
    send(talk)
    judge(talk)
    assert (HELD in may_run(talk, "publish")) == held


@pytest.mark.parametrize("approval", ["ok to test", "run ci [gpu]"])
@pytest.mark.parametrize(("cancelled_at", "held"), [(OPENED_AT + 15, True), (OPENED_AT, False)])
def test_a_cancel_on_the_page_of_ci(approval, cancelled_at, held):
    cancelled = job("dispatch", Result.CANCELLED, "gpu", cancelled_by=MAINTAINER, cancelled_at=cancelled_at)
    talk = Conversation(facts(cancelled, config=GPU))
    talk.say(MAINTAINER, approval)
    send(talk)
    judge(talk)
    assert (HELD in may_run(talk)) == held


@pytest.mark.parametrize(
    ("by", "at", "held"), [(MAINTAINER, LATER, True), (UNKNOWN_USER, LATER, False), (MAINTAINER, OPENED_AT, False)]
)
def test_a_cancel_of_the_old_heads_build_while_github_merges(by, at, held):
    talk = Conversation(facts(config=GPU))
    talk.say(MAINTAINER, "ok to test")
    send(talk)
    ((_, update),) = talk.state.updates()
    judge(talk)
    old = facts(job("dispatch", Result.CANCELLED, "gpu", cancelled_by=by, cancelled_at=at), config=GPU)
    talk.state = base_merge.with_late_cancels(talk.state, update.intent, old.ci(talk.state))
    assert (HELD in may_run(talk)) == held


@pytest.mark.parametrize(("result", "said"), [(Result.FAILED, "⛔"), (None, "about to start")])
def test_a_spent_budget_covers_the_first_start_on_the_merge(result, said):
    talk = Conversation(facts(job("dispatch", result, "gpu"), config=f"{GPU}retries: {{per_commit: 0}}"))
    talk.say(MAINTAINER, "ok to test")
    for old, new in (SHA, NEXT_SHA), (NEXT_SHA, "c" * 40):
        send(talk, new)
        judge(talk, replace(OURS, into=old))
    assert said in may_run(talk)


@pytest.mark.parametrize(
    ("commit", "state", "held"),
    [(OURS, "APPROVED", False), (OURS, "DISMISSED", True), (replace(OURS, signed=False), "APPROVED", True)],
)
def test_a_review_counts_for_the_merge_while_it_stands(commit, state, held):
    review = Review(MAINTAINER, "APPROVED", SHA, OPENED_AT + 1)
    talk = Conversation(facts(config=f"{GPU}allow: {{review: true}}", reviews=(review,)))
    send(talk)
    assert ("The approval carries over" in judge(talk, commit)) == commit.signed
    talk.known = replace(talk.known, given_reviews=(replace(review, state=state),))
    assert (HELD in may_run(talk)) == held
