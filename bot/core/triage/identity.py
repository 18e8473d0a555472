"""One identity for a test, whether a log or a report named it.

A report gives a dotted class and a name. Logs spell the same pair in their runner's own way.
"""

import re
from functools import lru_cache

from bot.core.triage.failure import Fault, digest

# Each form has the groups `owner`, `name`, and `rest` for the parameters, which are kept as they are.
_FORMS = tuple(
    re.compile(form, re.S)
    for form in (
        r"(?P<owner>[^\s:[(]+)\.py(?P<name>(?:::\w+)*+)(?P<rest>(?:[ [].*)?)",  # pytest: tests/a.py::T::x[1]
        r"(?P<name>\w+) \((?P<owner>[\w.]+)\.(?P=name)\)(?P<rest>.*)",  # unittest since Python 3.11: x (a.T.x)
        r"(?P<name>\w+) \((?P<owner>\w+(?:\.\w+)*\.[A-Z]\w*)\)(?P<rest>.*)",  # unittest before that: x (a.T)
        r"(?P<name>\w+)(?P<rest>(?:\[.*\])?)\((?P<owner>(?:[\w$]+\.)*+[A-Z][\w$]*)\)",  # JUnit 4: x[1](a.T)
        r"(?P<owner>(?:\w+(?:/|::))*[A-Z]\w*)(?:::|#)(?P<name>test\w*)(?P<rest>.*)",  # PHPUnit, minitest: A/T::testX
        r"-\[(?P<owner>[\w.]+) (?P<name>\w+)\](?P<rest>)",  # XCTest: -[A.T testX]
    )
)
_SEPARATOR = re.compile(r"::|/")


@lru_cache(2048)  # each fault is compared with many others
def test_id(title: str) -> str:
    """Return the identity of the test with this `Fault.title`: `a.T.x[1]` where it has such a form, or the title."""
    found = next(filter(None, (form.fullmatch(title) for form in _FORMS)), None)
    if found is None:
        return title
    path = ".".join(filter(None, (found["owner"], found["name"].removeprefix("::"))))
    return _SEPARATOR.sub(".", path) + found["rest"]


def stored_id(title: str) -> str:
    return digest(test_id(title))


def is_same_test(fault: Fault, title: str) -> bool:
    return fault.is_test and test_id(fault.title) == test_id(title)
