"""Stream a stranger's XML in bounded memory, with no entities and nothing fetched."""

import io
import json
import re
from collections.abc import Callable, Collection, Iterator
from typing import IO
from xml.parsers import expat

from bot.core.triage.reports.report import MAX_UNPACKED, LeftOut, Report

CHUNK = 1 << 17
MAX_TAG = 2_000_000  # bytes; expat holds a whole tag or comment in memory, though it streams text
MAX_DEPTH = 100
MAX_ELEMENTS = 2_000_000
MAX_VOCABULARY = 10_000  # characters in all the distinct names of elements and attributes, which expat also holds

_HEAD = 200
_CHARSET = re.compile(rb"""<\?xml[^>]*encoding=["']((?:iso|windows|cp|gb|euc|shift|big5|koi8|latin)[\w-]*)""", re.I)
# XML forbids control characters, yet runners copy them from a test's output. Colour codes go whole.
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff](?:\[[\d;]*m)?")
_ESCAPED_CONTROL = re.compile(r"&#(?:[0-8]|1[124-9]|2\d|3[01]|x0*+(?:[0-8bcefBCEF]|1[0-9a-fA-F])?);")


class OtherDocument(Exception):
    """The file is XML with another root."""


class NotXml(LeftOut):
    pass


def parse(
    file: IO[bytes],
    roots: Collection[str],
    report: Report,
    start: Callable[[str, dict[str, str]], None],
    end: Callable[[str], None],
    text: Callable[[str], None],
) -> None:
    """Call `start`, `end` and `text` for each part of a document whose root is among `roots`."""
    depth, fed, elements_before = 0, 0, report.elements

    def on_doctype(name: str, system_id: str | None, public_id: str | None, has_declarations: bool) -> None:
        if name not in roots:
            raise OtherDocument
        if has_declarations:
            raise LeftOut("has a DTD, which I don't read")

    def on_start(name: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        if not depth and name not in roots:
            raise OtherDocument
        depth += 1
        report.elements += 1
        if depth > MAX_DEPTH or report.elements > MAX_ELEMENTS:
            raise LeftOut("has too many elements, or nests them too deeply")
        start(name, attributes)

    def on_end(name: str) -> None:
        nonlocal depth
        depth -= 1
        end(name)

    names: dict[str, str] = {}
    parser = expat.ParserCreate(intern=names)
    parser.buffer_text = True
    parser.StartDoctypeDeclHandler, parser.CharacterDataHandler = on_doctype, text
    parser.StartElementHandler, parser.EndElementHandler = on_start, on_end
    try:
        for chunk in _chunks(file, report):
            parser.Parse(chunk)
            fed += len(chunk.encode())
            if fed - parser.CurrentByteIndex > MAX_TAG or sum(map(len, filter(None, names))) > MAX_VOCABULARY:
                raise LeftOut("has a tag that is too large")
        parser.Parse("", True)
    except expat.ExpatError as error:
        if report.elements == elements_before:  # as in HTML that starts with "<!doctype"
            raise NotXml("is cut short or isn't XML") from None
        raise LeftOut(f"is cut short or isn't well-formed XML, at line {error.lineno}") from None


def _chunks(file: IO[bytes], report: Report) -> Iterator[str]:
    """Yield the file as text. expat's own decoding knows no East Asian encoding, and stops at one wrong byte."""
    head = file.read(_HEAD)
    file.seek(0)
    declared = _CHARSET.match(head)
    encoding = declared[1].decode() if declared else json.detect_encoding(head)  # UTF-8, 16 or 32
    try:
        decoded = io.TextIOWrapper(file, encoding, errors="replace")
    except LookupError:
        raise LeftOut("is in an encoding that I don't know") from None
    chunk = decoded.read(CHUNK).lstrip()
    if not chunk.startswith("<"):
        raise NotXml("is empty or isn't XML")
    while chunk:
        report.unpacked += len(chunk)
        if report.unpacked > MAX_UNPACKED:
            raise LeftOut(f"goes past the {MAX_UNPACKED // 10**6} MB that I unpack for one job")
        yield _CONTROL.sub("", _ESCAPED_CONTROL.sub("\x1b", chunk))
        chunk = decoded.read(CHUNK)
