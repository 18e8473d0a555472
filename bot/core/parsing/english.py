"""English words that tell a list without brackets from the sentence around it."""

import re
from collections.abc import Iterable
from itertools import takewhile


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Words that add nothing to a command.
FILLER = _words("please pls plz kindly again now thanks thank thx ty ci job jobs and & +")
# Words that stand for the pull request, or lead up to the names: "rerun it", "run ci for the docs".
LEADS = _words("the for on only just this these it that them me you pr one more time once")
# Words that make what comes before them the subject of a sentence: "run ci is broken".
PREDICATES = _words(
    """is isn't isnt was wasn't are aren't were weren't has hasn't have haven't had does doesn't doesnt do don't did
    didn't didnt will won't would wouldn't should shouldn't can can't cannot could couldn't might may must seems
    seemed looks works worked fails broke means needs used gives returns says shows starts triggers keeps stopped
    never not no still always also command commands"""
)
CAUSES = _words("because since as cause cuz due")
# Words that set a condition. The bot can't honour one, and to ignore it would do more than was asked.
CONDITIONS = _words("if when whenever after before until unless except excluding besides without but later tomorrow")
EXCEPTIONS = _words("except excluding besides")
QUESTION_MARK = re.compile(r"\?(?!\w+=)")  # not the one that begins a URL's query
# The few predicates that can't begin a reason, and so mark a remark: "build-doc is failing too".
REMARKS = _words("is isn't was wasn't are aren't has hasn't does doesn't didn't won't can't will would should seems")
# Verbs that make a command the subject of a sentence. The excepted words begin reasons: "fails on main too".
OF_A_COMMAND = (PREDICATES | _words("makes sounds feels hides")) - _words("fails broke keeps stopped needs not no")
# Words that may stand between a list and a verb of OF_A_COMMAND: "override [unit] on this PR is not a good idea".
ASIDES = _words("here still always also really probably just only please and on for like this that pr")
# Words that tell what happened to a job, and so begin a reason after a comma: "docs, lint timed out".
OUTCOMES = _words("failed timed died crashed hung hangs flaked passed passes takes went")
# Words after which a verb no longer refers to the names before them: "docs, lint to see if it is flaky".
NEW_SUBJECTS = _words("i we you they it it's its this that which both to so")
# Verbs that begin a second instruction: "cancel docs and keep lint".
VERBS = _words("keep leave let spare run rerun re-run retry restart cancel stop")
# Words that show that the list of names has ended.
PROSE = (
    PREDICATES
    | CAUSES
    | CONDITIONS
    | _words(
        """i i'm i've we you he she they it it's its this that that's there the my our your his her their of to in at
        by with from about for on so or which what how who why flaky flake probably maybe hopefully timed both"""
    )
)
FAILING = _words("fail fails failed failing failure red broken broke break pass passing green")
# Words that stand for all of CI in a question: "why are the checks red?"
THE_CI = _words("build builds test tests check checks pipeline workflow run everything these those keep")


def before_cause(words: Iterable[str]) -> list[str]:
    """Return the words before the first word that opens a reason, such as "because"."""
    return list(takewhile(lambda word: normalize(word) not in CAUSES, words))


def first_prose(words: Iterable[str]) -> str:
    """Return the first word that shows that a list of names has ended, or "" if there is none."""
    return next((word for word in map(normalize, words) if word in PROSE), "")


def is_statement(words: Iterable[str]) -> bool:
    """Whether the words make a statement about the name that opens them, as "lint timed out" does."""
    clause = takewhile(lambda word: word not in NEW_SUBJECTS | CAUSES, map(normalize, words))
    return not (PREDICATES | OUTCOMES).isdisjoint(clause)


def normalize(word: str) -> str:
    return word.lower().replace("\u2019", "'").strip(":,.!")
