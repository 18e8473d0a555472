"""Who may do what: each command by each role, and then each key that changes that."""

from dataclasses import replace

import pytest

from bot.core.commands import Verb
from bot.core.commands.table import BY_VERB
from bot.core.config.loader import read_config
from bot.core.model.facts import Review
from bot.core.model.jobs import Result
from bot.core.model.quarantined_test import Quarantine
from bot.core.tasks import approval, head_commit
from bot.core.tasks.task import Why
from tests.cases import (
    HELPER,
    HELPING_BOT,
    MAINTAINING_BOT,
    NEXT_SHA,
    OPENED_AT,
    RELEASER,
    SHA,
    Conversation,
    facts,
    job,
)
from tests.world import AUTHOR, MAINTAINER, STRANGER

ANYONE, AUTHORS, MAINTAINERS = {STRANGER, AUTHOR, MAINTAINER}, {AUTHOR, MAINTAINER}, {MAINTAINER}
OPEN_ONLY, ANY_TIME = True, False
# A comment, words that are in the reply only if it was obeyed, who may give it, and when.
COMMANDS = {
    Verb.RUN: ("run ci [unit]", "about to start", AUTHORS, OPEN_ONLY),
    Verb.RETRY: ("retry [unit]", "about to start", AUTHORS, OPEN_ONLY),
    Verb.OVERRIDE: ("override [unit] the pool is down", "Overridden", MAINTAINERS, OPEN_ONLY),
    Verb.QUARANTINE: ("quarantine [test_pool] #3", "Quarantined", MAINTAINERS, ANY_TIME),
    Verb.UNQUARANTINE: ("unquarantine [test_pool]", "Out of quarantine", MAINTAINERS, ANY_TIME),
    Verb.CANCEL: ("cancel [slow]", "cancelling", AUTHORS, OPEN_ONLY),
    Verb.APPROVE: ("ok to test", "Approved", MAINTAINERS, OPEN_ONLY),
    Verb.UPDATE: ("update branch", "asking GitHub to merge", AUTHORS, OPEN_ONLY),
    Verb.STATUS: ("status", "CI status", ANYONE, ANY_TIME),
    Verb.WHY: ("why", "What broke", ANYONE, ANY_TIME),
    Verb.HELP: ("help", "What it does", ANYONE, ANY_TIME),
}
EVERY = set(COMMANDS)
FOR_ANYONE = {verb for verb, (*_, who, _) in COMMANDS.items() if STRANGER in who}
FOR_AUTHORS = {verb for verb, (*_, who, _) in COMMANDS.items() if AUTHOR in who}
FOR_HELPERS = FOR_AUTHORS - {Verb.UPDATE}
WHEN_CLOSED = {verb for verb, (*_, when) in COMMANDS.items() if when is ANY_TIME}
BROKEN = {"config_error": "Mend it."}
MERGED = {"closed_at": OPENED_AT, "merge_sha": "c"}

CASES = {
    "a maintainer": (MAINTAINER, {}, EVERY, ""),
    "the author": (AUTHOR, {}, FOR_AUTHORS, "only maintainers"),
    "a stranger": (STRANGER, {}, FOR_ANYONE, "maintainers (people with write access)"),
    "a helper": (HELPER, {}, FOR_HELPERS, "only maintainers"),
    "a helper, where authors may do nothing": (HELPER, {"config": "allow: {author: never}"}, FOR_ANYONE, "only"),
    "a helper, while the file is broken": (HELPER, BROKEN, FOR_ANYONE, "Mend it."),
    "a bot among the helpers": (HELPING_BOT, {}, FOR_HELPERS, "only maintainers"),
    "a bot among the maintainers": (MAINTAINING_BOT, {}, FOR_HELPERS, "no bot"),
    "an author who may run anything": (AUTHOR, {"config": "allow: {author: run}"}, FOR_AUTHORS, "only"),
    "an author who may do nothing": (AUTHOR, {"config": "allow: {author: never}"}, FOR_ANYONE, "only maintainers"),
    "a maintainer, once it is closed": (MAINTAINER, {"closed_at": OPENED_AT}, WHEN_CLOSED, "is closed"),
    "a maintainer, once it is merged": (MAINTAINER, MERGED, WHEN_CLOSED, "is merged"),
    "a stranger, once it is merged": (STRANGER, MERGED, WHEN_CLOSED & FOR_ANYONE, ""),
    "a maintainer, once the fork is gone": (MAINTAINER, {"head_repo_id": None}, WHEN_CLOSED, "was deleted"),
    "a maintainer, while the file is broken": (
        MAINTAINER,
        BROKEN,
        FOR_ANYONE | {Verb.CANCEL, Verb.UNQUARANTINE},
        "Mend it.",
    ),
    "the author, while the file is broken": (AUTHOR, BROKEN, FOR_ANYONE, "Mend it."),
}


def test_no_command_is_missing_from_the_table():
    assert BY_VERB.keys() == EVERY


@pytest.mark.parametrize("verb", COMMANDS)
@pytest.mark.parametrize("case", CASES)
def test_who_is_obeyed(case, verb):
    login, situation, obeyed, refusal = CASES[case]
    text, sign, *_ = COMMANDS[verb]
    situation = situation | {"config": f"summary: true\n{situation.get('config', '')}"}
    known = facts(job(), job("jenkins", Result.RUNNING, "slow"), **situation)
    talk = Conversation(replace(known, quarantined=(Quarantine("test_pool", 3, "", MAINTAINER, OPENED_AT),)))
    before = talk.state.head
    answer = talk.say(login, text)
    assert (sign in answer.body, answer.request.refused) == (verb in obeyed, verb not in obeyed)
    assert bool(answer.starts) == (verb in (Verb.RUN, Verb.RETRY) and verb in obeyed)
    if verb not in obeyed:
        assert refusal.casefold() in answer.body.casefold()
        assert (talk.state.head, answer.rows) == (before, {})


@pytest.mark.parametrize(
    ("config", "role", "expected"),
    [
        ("", "admin", True),
        ("", "maintain", True),
        ("", "write", True),
        ("", "triage", False),
        ("", "read", False),
        ("", "none", False),
        ("", "a custom role", False),
        ("allow: {permission: triage}", "triage", True),
        ("allow: {permission: triage}", "read", False),
        ("allow: {permission: admin}", "maintain", False),
        ("allow: {users: [ANN]}", "none", True),
        ("allow: {users: [anna]}", "none", False),
    ],
)
def test_who_is_a_maintainer(config, role, expected):
    assert approval.is_maintainer("Ann", role, read_config(config.encode())) is expected


STARTS, HELD, REFUSED = "about to start", "held until a maintainer approves", "refused"
ROLES = (AUTHOR, HELPER, HELPING_BOT, MAINTAINING_BOT, MAINTAINER, RELEASER)
LABEL = "\nallow: {label: ready}"
ONLY = f"only: {{users: [{RELEASER}, {HELPER}]}}"
# A job that has never run, on a fork's code: its keys, more of the file, who put `ready` on, and each role's outcome.
KEYS = {
    "none": ("", "", "", (HELD, HELD, HELD, HELD, STARTS, STARTS)),
    "manual": ("manual: true", "", "", (HELD, HELD, HELD, HELD, STARTS, STARTS)),
    "only": (ONLY, "", "", (REFUSED, HELD, REFUSED, REFUSED, REFUSED, STARTS)),
    "label, by a maintainer": ("", LABEL, MAINTAINER, (STARTS,) * 6),
    "label, by a triager": ("", LABEL, "triager", (HELD, HELD, HELD, HELD, STARTS, STARTS)),
    "label, by a helper": ("", LABEL, HELPER, (HELD, HELD, HELD, HELD, STARTS, STARTS)),
    "label, by a bot among the maintainers": ("", LABEL, MAINTAINING_BOT, (HELD, HELD, HELD, HELD, STARTS, STARTS)),
    "label, by runci unasked": ("", LABEL, "bot", (HELD, HELD, HELD, HELD, STARTS, STARTS)),
    "label, by nobody that GitHub lists": ("", LABEL, "", (HELD, HELD, HELD, HELD, STARTS, STARTS)),
    "label and only": (ONLY, LABEL, MAINTAINER, (REFUSED, HELD, REFUSED, REFUSED, REFUSED, STARTS)),
}


def with_publish(keys="", more="", *jobs, **situation):
    config = f"jobs:\n  publish: {{dispatch: publish.yml, {keys}}}{more}"
    return Conversation(facts(*jobs, config=config, **situation))


@pytest.mark.parametrize("login", ROLES)
@pytest.mark.parametrize("case", KEYS)
def test_who_starts_a_job_that_has_not_run(case, login):
    keys, more, labelled_by, outcomes = KEYS[case]
    answer = with_publish(keys, more, labels=("Ready",), labelled_by=labelled_by).say(login, "run ci [publish]")
    assert outcomes[ROLES.index(login)] in answer.rows["publish"]
    assert bool(answer.starts) == (outcomes[ROLES.index(login)] == STARTS)


REVIEW, APPROVAL = "\nallow: {review: true}", Review(MAINTAINER, "APPROVED", SHA, OPENED_AT + 1)
UNAPPROVED, ONE_A_DAY = (HELD, HELD, HELD, HELD, STARTS, STARTS), "\nallow: {review: true, starts_per_day: 1}"
# The job's keys, more of the file, the one review, the asker's starts today, and each role's outcome.
REVIEWS_AND_STARTS = {
    "a maintainer's review": ("", REVIEW, APPROVAL, 0, (STARTS,) * 6),
    "a review, without the key": ("", "", APPROVAL, 0, UNAPPROVED),
    "a review from before the key": ("", REVIEW, replace(APPROVAL, at=OPENED_AT), 0, UNAPPROVED),
    "a review of another commit": ("", REVIEW, replace(APPROVAL, sha=NEXT_SHA), 0, UNAPPROVED),
    "a dismissed review": ("", REVIEW, replace(APPROVAL, state="DISMISSED"), 0, UNAPPROVED),
    "a request for changes": ("", REVIEW, replace(APPROVAL, state="CHANGES_REQUESTED"), 0, UNAPPROVED),
    "a helper's review": ("", REVIEW, replace(APPROVAL, login=HELPER), 0, UNAPPROVED),
    "a bot's review": ("", REVIEW, replace(APPROVAL, login=MAINTAINING_BOT, by_bot=True), 0, UNAPPROVED),
    "a review and only": (ONLY, REVIEW, APPROVAL, 0, (REFUSED, HELD, REFUSED, REFUSED, REFUSED, STARTS)),
    "a start left": ("", ONE_A_DAY, APPROVAL, 0, (STARTS,) * 6),
    "no start left": ("", ONE_A_DAY, APPROVAL, 1, (REFUSED, REFUSED, REFUSED, REFUSED, STARTS, STARTS)),
    "no starts at all": ("", "\nallow: {starts_per_day: 0}", APPROVAL, 0, (*(REFUSED,) * 4, STARTS, STARTS)),
    "many starts, without the key": ("", REVIEW, APPROVAL, 99, (STARTS,) * 6),
}


@pytest.mark.parametrize("case", REVIEWS_AND_STARTS)
def test_what_a_review_and_the_daily_limit_change(case):
    keys, more, review, starts, outcomes = REVIEWS_AND_STARTS[case]
    for login, outcome in zip(ROLES, outcomes, strict=True):
        answer = with_publish(keys, more, reviews=(review,), starts=(OPENED_AT,) * starts).say(
            login, "run ci [publish]"
        )
        assert outcome in answer.rows["publish"] and bool(answer.starts) == (outcome == STARTS)


def test_a_maintainers_cancel_or_a_new_base_ends_a_reviews_approval_until_the_next_review():
    talk = with_publish("", REVIEW, reviews=(APPROVAL,))
    assert talk.say(AUTHOR, "run ci [publish]").starts
    talk.say(MAINTAINER, "cancel")
    assert not talk.say(AUTHOR, "run ci [publish]").starts
    talk.known = replace(talk.known, given_reviews=(replace(APPROVAL, at=talk.facts.now),))
    assert talk.say(AUTHOR, "run ci [publish]").starts
    talk.state = head_commit.on_new_base(talk.state, talk.facts.pull, talk.facts.now)
    assert not talk.say(AUTHOR, "run ci [publish]").starts


ROUTES = {
    "@bot run ci [publish]": True,
    "@bot test publish": True,
    "@bot publish test this please": True,
    "@bot retry [publish]": True,
    "@bot run ci [by-name]": True,
    "ship it": True,
    "@bot run ci [by-glob]": False,
    "@bot run ci [pub*]": False,
    "@bot run ci [publish.yml]": False,
    "@bot run ci [all]": False,
    "@bot test this please": False,
    "@bot run ci": False,
    "@bot retry": False,
}
WAYS_IN = "\ngroups: {by-name: [publish], by-glob: ['p*']}\nphrases: {ship it: 'run ci [publish]'}"


@pytest.mark.parametrize("body", ROUTES)
def test_only_binds_a_maintainer_by_every_route(body):
    talk = with_publish(ONLY, WAYS_IN, job("dispatch", name="publish"))
    refused = talk.write(MAINTAINER, body)
    assert not refused.starts and f"only `{RELEASER}`, `{HELPER}` may" in refused.rows["publish"]
    assert talk.write(RELEASER, body).started == ["publish"]


@pytest.mark.parametrize("body", ROUTES)
def test_a_manual_job_starts_only_when_named(body):
    answer = with_publish("manual: true", WAYS_IN, job("dispatch", name="publish")).write(MAINTAINER, body)
    assert bool(answer.starts) == ROUTES[body] == ("only when named" not in answer.body)


def test_only_binds_the_approval_that_would_release_a_held_request():
    talk = with_publish(ONLY)
    talk.say(HELPER, "run ci [publish]")
    answer = talk.say(MAINTAINER, "ok to test")
    assert not answer.starts and "Still held" in answer.body and "releases" not in answer.body
    assert talk.say(RELEASER, "ok to test").started == ["publish"]


def test_a_request_from_before_there_was_an_only_is_dropped():
    talk = with_publish()
    held = talk.say(AUTHOR, "run ci [publish]").request
    talk.facts = replace(talk.facts, config=with_publish(ONLY).facts.config)
    assert not talk.say(RELEASER, "ok to test").starts
    assert talk.state.request(held.id).tasks[0].why is Why.RULES_CHANGED


@pytest.mark.parametrize(("login", "stops"), [(AUTHOR, False), (HELPER, True), (MAINTAINER, True)])
def test_who_stops_a_job_that_has_an_only(login, stops):
    talk = with_publish(ONLY, "", job("dispatch", Result.RUNNING, "publish"))
    assert ("cancelling" in talk.say(login, "cancel [publish]").body) == stops


def test_a_maintainers_cancel_withdraws_the_labels_approval_until_a_push():
    talk = with_publish("", LABEL, labels=("ready",), labelled_by=MAINTAINER)
    assert talk.say(AUTHOR, "run ci [publish]").starts
    talk.say(MAINTAINER, "cancel")
    assert HELD in talk.say(AUTHOR, "run ci [publish]").body
    talk.push(NEXT_SHA)
    assert talk.say(AUTHOR, "run ci [publish]").starts


@pytest.mark.parametrize("login", ROLES)
def test_the_cooldown_binds_all_but_maintainers(login):
    talk = Conversation(facts(job("jenkins"), job("jenkins", name="docs"), config="allow: {cooldown: 45}"))
    assert talk.say(login, "run ci [unit]\n@bot run ci [docs]").started == ["unit", "docs"]
    talk.jobs_become(job("jenkins"))
    exempt = login in (MAINTAINING_BOT, MAINTAINER, RELEASER)
    second = talk.say(login, "retry")
    assert bool(second.starts) == exempt == ("Ask again in 35 sec" not in second.body)
    assert not talk.say(login, "cancel").request.refused
    talk.push(NEXT_SHA)
    assert talk.say(login, "retry").request.refused != exempt
    talk.say(login, "status")
    assert not talk.say(login, "retry").request.refused


def test_a_cooldown_is_one_persons_and_begins_only_with_a_start():
    talk = Conversation(facts(job("jenkins"), config="allow: {cooldown: 600}"))
    talk.say(AUTHOR, "run ci [uint]")
    assert talk.say(AUTHOR, "run ci [unit]").starts
    talk.jobs_become(job("jenkins"))
    assert talk.say(HELPER, "run ci [unit]").starts


@pytest.mark.parametrize(
    ("config", "offered"),
    [("", []), ("summary: true", ["override"]), ("summary: {optional: docs}", ["retry what blocks", "override"])],
)
def test_the_help_has_one_row_for_running_jobs_and_offers_only_what_works_here(config, offered):
    body = Conversation(facts(job(), config=f"slash: true\n{config}")).say(AUTHOR, "help").body
    assert [words for words in ("retry what blocks", "override") if words in body] == offered
    assert body.count("| `@bot run ci") == 1 and "| `@bot test" not in body
    required = "The same as `retry what blocks`" if len(offered) == 2 else "Run what failed, apart from optional jobs"
    assert f"| `/retest-required` | {required} |" in body
    assert "| `/test …` | The same as `run ci [jobs]` |" in body


def test_neither_a_dismissed_review_nor_a_push_away_and_back_undoes_a_maintainers_cancel():
    talk = with_publish("", REVIEW, job(result=Result.RUNNING), reviews=(APPROVAL,))
    talk.say(MAINTAINER, "cancel")
    talk.jobs_become(job(result=Result.CANCELLED))
    for reviews, starts in (((replace(APPROVAL, at=talk.facts.now + 1),), True), ((), False)):
        talk.known = replace(talk.known, given_reviews=reviews)
        assert bool(talk.say(AUTHOR, "retry").starts) == starts
    talk.known = replace(talk.known, given_reviews=(APPROVAL,))
    talk.push(NEXT_SHA)
    talk.push(SHA)
    assert not talk.say(AUTHOR, "retry").starts
