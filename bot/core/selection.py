"""From the names in a command to jobs."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import lru_cache

from bot.core.english import FILLER, PROSE, normalize
from bot.core.globs import name_matches, touches
from bot.core.jobs import Check, Excuse, Job, Result

ALL = "all"
FAILED = "failed"


@dataclass(frozen=True)
class Miss:
    name: str  # as typed
    nearest: str = ""
    foreign: bool = False  # it names a check of another service
    glob: str = field(default="", compare=False)  # selects the jobs that hold this word, if there are several
    holders: int = field(default=0, compare=False)


@dataclass(frozen=True)
class Selection:
    jobs: tuple[Job, ...]
    misses: tuple[Miss, ...] = ()
    untouched: tuple[Job, ...] = ()  # left out of `all`, since no changed file is in their `paths`
    named: frozenset[str] = frozenset()  # the keys of those asked for by their own names, in the list or in a group


@dataclass(frozen=True)
class _Index:
    """Jobs by every name that they answer to, in the form that `_key` gives."""

    jobs: Sequence[Job]
    exact: Mapping[str, Sequence[Job]]
    families: Mapping[str, Sequence[Job]]  # workflows, matrices and callers of reusable workflows
    groups: Mapping[str, Sequence[str]]
    pull_workflows: frozenset[str]  # files that have a pull-request run
    spelled: Mapping[str, str]  # what may be suggested, and how it is written


def select(
    names: Sequence[str],
    jobs: Sequence[Job],
    *,
    groups: Mapping[str, Sequence[str]],
    checks: Sequence[Check] = (),
    files: Sequence[str] | None = None,
    loose: bool = False,
) -> Selection:
    """The jobs that a command asks for, each once and in the order asked. `files` is None when unknown."""
    index = _index(jobs, groups)
    chosen: list[Job] = []
    untouched: list[Job] = []
    misses: dict[str, Miss] = {}
    named: set[str] = set()
    for name in _from_words(names, index) if loose else _rejoined(names, index):
        key = _key(name)
        named |= {job.target.key for one in _members(key, index) for job in index.exact.get(one, ())}
        if key == ALL and key not in index.exact:
            for job in jobs:
                if (
                    not _skipped(job)
                    and not _shadowed(job, index)
                    and _event(job) != "dynamic"
                    and not job.target.pipeline
                ):
                    wanted = files is None or not job.paths or touches(job.paths, files)
                    (chosen if wanted else untouched).append(job)
        elif key == FAILED and key not in index.exact:
            chosen += [job for job in jobs if job.result and job.result.bad and job.excuse is not Excuse.SUPERSEDED]
        elif found := _resolve(key, index, narrow=True):
            chosen += found
        elif any(names_check(key, check.name) for check in checks):
            misses.setdefault(key, Miss(name, foreign=True))
        else:
            misses.setdefault(key, _miss(name, index))
    picked = _once(chosen)
    left_out = tuple(job for job in _once(untouched) if job not in picked)
    return Selection(picked, tuple(misses.values()), left_out, frozenset(named))


def leading_name(words: Sequence[str], jobs: Sequence[Job], groups: Mapping[str, Sequence[str]]) -> int:
    """How many of the first words make one name, a keyword or a glob; 0 if they make none."""
    index, key = _index(jobs, groups), _key(words[0])
    is_one_word = key in (ALL, FAILED) or _known(key, index)
    return _longest_name(words, index, (" ", ", "))[0] or int(is_one_word)


def names_among(words: Sequence[str], jobs: Sequence[Job], groups: Mapping[str, Sequence[str]]) -> list[str]:
    """What `select` makes of a list without brackets."""
    return list(_from_words(words, _index(jobs, groups)))


def matching(patterns: Sequence[str], jobs: Sequence[Job], groups: Mapping[str, Sequence[str]]) -> tuple[Job, ...]:
    """Every job that the patterns name, skipped jobs and push twins included. There are no keywords here."""
    if not patterns:
        return ()
    index = _index(jobs, groups)
    return _once(job for pattern in patterns for job in _resolve(_key(pattern), index, narrow=False))


def unmatched(patterns: Sequence[str], jobs: Sequence[Job], groups: Mapping[str, Sequence[str]]) -> list[str]:
    if not patterns:
        return []
    index = _index(jobs, groups)
    return [pattern for pattern in patterns if not _resolve(_key(pattern), index, narrow=False)]


def nearest(name: str, jobs: Sequence[Job]) -> str:
    """The name that the writer may have meant; empty if none is near."""
    found = _nearest(_key(name), _index(jobs, {}))
    return "" if found in (ALL, FAILED) else found


def titled(jobs: Sequence[Job]) -> tuple[Job, ...]:
    """Give each job the shortest name that means it and no other."""
    uses = Counter(key for job in jobs for key in {_key(form) for form in _forms(job)})
    repeats: Counter[str] = Counter()
    result = []
    for job in jobs:
        title = job.target.name
        if job.target.traits.discovered:
            title = next((form for form in _forms(job) if uses[_key(form)] == 1), "")
        if not title:  # GitHub cuts long names short, so two jobs of one run can share every form
            repeats[_key(job.target.name)] += 1
            title = f"{job.target.name} #{repeats[_key(job.target.name)]}"
        result.append(replace(job, title=title))
    return tuple(result)


@lru_cache(maxsize=20_000)  # each visit asks for every form of every job's name
def _key(name: str) -> str:
    spaced = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
    return re.sub(r" ?([/,()]) ?", r"\1", spaced)


def _once(jobs: Iterable[Job]) -> tuple[Job, ...]:
    return tuple({id(job): job for job in jobs}.values())


def _event(job: Job) -> str:
    return job.run.event if job.run else job.target.event


def _file(job: Job) -> str:
    return job.run.file if job.run else job.target.file


def _workflows(job: Job) -> list[str]:
    """For a step, its pipeline and its stage."""
    stages = (job.target.stage, f"{job.target.file} / {job.target.stage}") if job.target.stage else ()
    return [name for name in (job.run.workflow if job.run else "", _file(job), *stages) if name]


def _forms(job: Job) -> Iterator[str]:
    """The job's own names, in the order in which they serve as a title."""
    yield job.target.name
    for workflow in _workflows(job):
        yield f"{workflow} / {job.target.name}"
        if _event(job):
            yield f"{workflow} / {job.target.name} ({_event(job)})"
    if context := job.target.traits.status_context:
        yield context.format(project=job.target.project)
    yield from (name for name in job.reports_as if not _is_glob(name))


def _families(job: Job) -> Iterator[str]:
    yield from _workflows(job)
    if _file(job) and not job.target.pipeline:
        yield f".github/workflows/{_file(job)}"
    if job.target.traits.discovered:
        for boundary in re.finditer(r" \(| / ", job.target.name):
            base = job.target.name[: boundary.start()]
            yield base
            yield from (f"{workflow} / {base}" for workflow in _workflows(job))


def _index(jobs: Sequence[Job], groups: Mapping[str, Sequence[str]]) -> _Index:
    titles, exact, families = (defaultdict[str, list[Job]](list) for _ in range(3))
    spelled = {_key(name): name for name in (ALL, FAILED, *groups)}
    for job in jobs:
        titles[_key(job.title)].append(job)
        for form in _forms(job):
            exact[_key(form)].append(job)
        for family in _families(job):
            families[_key(family)].append(job)
        for name in (
            job.title,
            job.target.name,
            job.target.matrix,
            job.target.name.partition(" / ")[0],
            *_workflows(job)[:1],
        ):
            if _key(name) in titles or _key(name) in exact or _key(name) in families:
                spelled[_key(name)] = name
    return _Index(
        jobs,
        exact | titles,  # a title means one job, even if it is also the bare name of another
        dict(families),
        {_key(name): members for name, members in groups.items()},
        frozenset(_file(job) for job in jobs if job.target.traits.discovered and _event(job) == "pull_request"),
        spelled,
    )


def _skipped(job: Job) -> bool:
    return job.target.traits.discovered and job.result is Result.SKIPPED


def _shadowed(job: Job, index: _Index) -> bool:
    """Whether it is in the push run of a workflow that also ran for the pull request."""
    return job.target.traits.discovered and _event(job) == "push" and _file(job) in index.pull_workflows


def _members(key: str, index: _Index) -> Iterator[str]:
    """The name itself or, for a group, the names in it. Each group is expanded at most once."""
    expanded = set()
    pending = [key]
    while pending:
        key = pending.pop()
        if key in index.groups and key not in index.exact and key not in expanded:
            expanded.add(key)
            pending += [_key(member) for member in reversed(index.groups[key])]
        else:
            yield key


def _resolve(name: str, index: _Index, *, narrow: bool) -> list[Job]:
    found: list[Job] = []
    for key in _members(name, index):
        jobs, exact = _look_up(key, index)
        if narrow:
            jobs = [job for job in jobs if not _shadowed(job, index)] or jobs
            jobs = [job for job in jobs if exact or not _skipped(job)] or jobs
        found += jobs
    return found


def _look_up(key: str, index: _Index) -> tuple[Sequence[Job], bool]:
    """The jobs of one name, and whether it is their exact name."""
    if key in index.exact:
        return index.exact[key], True
    if key in index.families:
        return index.families[key], False
    suffixed = re.fullmatch(r"([^()].*)\((push|pull_request|pull_request_target)\)", key)
    if suffixed:
        jobs, exact = _look_up(suffixed[1], index)
        if jobs := [job for job in jobs if _event(job) == suffixed[2]]:
            return jobs, exact
    if not _is_glob(key):
        return (), False
    return [job for job in index.jobs if any(name_matches(key, _key(form)) for form in _globbed(job, key))], False


def _is_glob(key: str) -> bool:
    return "*" in key or "?" in key


def _globbed(job: Job, pattern: str) -> Iterable[str]:
    """Only a pattern with a slash sees the long forms, or `c*` would take every job of the workflow "CI"."""
    return _forms(job) if "/" in pattern else (job.target.name,)


def _rejoined(names: Sequence[str], index: _Index) -> Iterator[str]:
    """Put together again a name that the list cut at its own commas."""
    start = 0
    while start < len(names):
        length = max(1, _longest_name(names[start:], index, (", ",))[0])
        yield ", ".join(names[start : start + length])
        start += length


def _longest_name(words: Sequence[str], index: _Index, joiners: Sequence[str]) -> tuple[int, str]:
    """How many of the first words make one name, and that name."""
    for length in range(len(words), 0, -1):
        for joiner in joiners:
            name = joiner.join(words[:length])
            key = _key(name)
            if key in index.exact or key in index.groups or (not _is_glob(key) and _look_up(key, index)[0]):
                return length, name
    return 0, ""


def _from_words(words: Sequence[str], index: _Index) -> Iterator[str]:
    """The names among bare words, up to where the writer's reason begins."""
    start = 0
    while start < len(words):
        length, name = _longest_name(words[start:], index, (" ", ", "))
        word = normalize(words[start])
        if length:
            yield name
        elif word in (ALL, FAILED):
            if start:  # "docs failed again"
                return
            if word == FAILED or FAILED not in map(normalize, words[1:3]):
                yield word
            else:  # "all failed jobs"
                yield FAILED
            return
        elif start and (word in PROSE or word.startswith("(") or not re.search(r"[\w*?]", word)) and word not in FILLER:
            return
        elif word not in FILLER:
            goes_on = _may_be_name(word, index) or all(_known(later, index) for later in words[start + 1 :])
            if goes_on or not start:
                yield words[start]
            if not goes_on:
                return
        start += max(1, length)


def _known(word: str, index: _Index) -> bool:
    return bool(_resolve(_key(word), index, narrow=False))


def _may_be_name(word: str, index: _Index) -> bool:
    return bool(re.search(r"[-_/*?\d]", word) or get_close_matches(_key(word), index.spelled, 1, 0.8))


def names_check(typed: str, check: str) -> bool:
    key, name = _key(typed), _key(check)
    parts = [part.strip() for part in re.split(r"[/:(]", name)]
    return name_matches(key, name) or key in parts or name.startswith((f"{key}/", f"{key} ", f"{key}-"))


def _miss(name: str, index: _Index) -> Miss:
    key = _key(name)
    globs = (f"*{key}*", f"*{key}*/*") if len(key) > 2 and not re.search(r"[*?,\[\]]", key) else ()
    counts = ((glob, len(_once(_resolve(glob, index, narrow=True)))) for glob in globs)
    glob, holders = next(((glob, count) for glob, count in counts if count), ("", 0))
    return Miss(name, _nearest(key, index), glob=glob if holders > 1 else "", holders=holders)


def _nearest(key: str, index: _Index) -> str:
    """A name that holds the word is likelier than one that is spelled alike: `xpu` is no slip for `gpu`."""
    if key in index.groups:  # spelled right, but none of its jobs is here
        return ""
    holding = sorted((name for name in index.spelled if len(key) > 2 and key in name), key=len)
    close = holding or get_close_matches(key, index.spelled, 1)
    return index.spelled[close[0]] if close else ""
