"""Title a subtest, or a test whose parameters hold `::` or ` - `, with the whole id in pytest's summary."""

import re
from collections.abc import Iterable
from dataclasses import replace

from bot.core.triage.failure import Fault
from bot.core.triage.logs.signature import normalized_name

_ID = r"[^\s:]++(?<=\.py)::[^\s[]++"
_ROW = re.compile(
    rf"(?:FAILED|ERROR) ({_ID}\[[^]]*?(?:::| - ).*?\])(?: - |$)|SUBFAILED.{{0,300}}? ({_ID}(?:\[.*?\])?)(?: - |$)"
)
_SUBTEST = re.compile(r" [\[(]")


def with_whole_ids(faults: Iterable[Fault], lines: list[str]) -> tuple[Fault, ...]:
    """Only titles change, since flakes are stored by signature."""
    rows = {line: normalized_name(found[1] or found[2]) for line in lines if (found := _ROW.match(line))}
    by_heading: dict[str, set[str]] = {}
    for whole in rows.values():
        path, bracket, parameters = whole.partition("::")[2].partition("[")
        by_heading.setdefault(path.replace("::", ".") + bracket + parameters, set()).add(whole)
    titled, listed = [], []
    for fault in faults:
        ids = by_heading.get(fault.title) or by_heading.get(_SUBTEST.split(fault.title)[0], set())
        if fault.lines and fault.lines[0] in rows:
            listed.append(replace(fault, title=rows[fault.lines[0]]))
        else:
            titled.append(replace(fault, title=min(ids)) if len(ids) == 1 else fault)
    # The summary's row repeats a test that has a heading.
    repeats, reported = {fault.title: (fault.signature,) for fault in listed}, {fault.title for fault in titled}
    return (
        *(replace(fault, aliases=fault.aliases + repeats.get(fault.title, ())) for fault in titled),
        *(fault for fault in listed if fault.title not in reported),
    )
