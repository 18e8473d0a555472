"""What a job's test reports say, and the limits on reading them. A stranger may have written any of it."""

from dataclasses import dataclass, field

MAX_TESTS = 500_000
MAX_FAILED = 1000
MAX_RECOVERED = 100
MAX_TEXT_LINES = 100_000  # of why tests failed; each goes through the rules for logs
MAX_UNPACKED = 200_000_000  # characters, in all of a job's reports
MAX_NAME = 1000
_WORDY_CASES, _WORDY_ROOM, _ROOM = 50, 32_000, 1500


class LeftOut(Exception):
    """The rest of a file isn't read. The message completes "The test report …"."""


@dataclass(frozen=True)
class Problem:
    """One reason for which a test failed. Its text is not masked yet."""

    message: str = ""
    text: str = ""


@dataclass(frozen=True)
class Case:
    name: str
    classname: str = ""
    suite: str = ""
    file: str = ""
    problems: tuple[Problem, ...] = ()
    output: str = ""
    project: str | None = None  # Playwright's, which may have no name
    has_more_problems: bool = False


@dataclass
class Report:
    """The sum of a job's reports, which their readers add to. Tests that passed are only counted."""

    failed: list[Case] = field(default_factory=list)
    recovered: list[Case] = field(default_factory=list)  # failed, and then passed on the runner's own retry
    left_out: list[str] = field(default_factory=list)
    files: int = 0
    tests: int = 0
    failures: int = 0  # as a runner would count them: gotestsum counts each attempt
    elements: int = 0
    unpacked: int = 0

    @property
    def room(self) -> int:
        """How many characters to keep of each end of a text. Few tests are ever quoted, so later ones get less."""
        return _WORDY_ROOM if len(self.failed) + len(self.recovered) < _WORDY_CASES else _ROOM

    def count_test(self) -> None:
        self.tests += 1
        if self.tests > MAX_TESTS:
            raise LeftOut(f"goes past the {MAX_TESTS:,} tests that I read of one job")

    def add_failed(self, case: Case) -> None:
        if len(self.failed) == MAX_FAILED:
            raise LeftOut(f"goes past the {MAX_FAILED:,} failed tests that I keep of one job")
        self.failed.append(case)
        self.failures += 1

    def add_recovered(self, case: Case) -> None:
        if len(self.recovered) < MAX_RECOVERED:
            self.recovered.append(case)


class Ends:
    """Both ends of a text of any size: a trace starts with its error in Java, and ends with it in Python."""

    def __init__(self, room: int, text: str = "") -> None:
        self._room, self._text, self._head = room, "", ""
        self.add(text)

    def add(self, text: str) -> None:
        self._text += text
        if len(self._text) > 2 * self._room:
            self._head = self._head or self._text[: self._room]
            self._text = self._text[-self._room :]

    def __str__(self) -> str:
        if not self._head:
            return self._text
        # Half a secret would get past the masks, so the cuts fall between words, and between lines.
        head = self._head[: max(0, *map(self._head.rfind, " \n"))]
        return head + "\n" + self._text[-self._room :].partition("\n")[2]
