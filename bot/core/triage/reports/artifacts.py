"""Find the JUnit files in an artifact, which is a zip archive or one bare file. Only their content tells."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from bot.core.triage.reports import junit
from bot.core.triage.reports.report import LeftOut, Report
from bot.core.triage.reports.safe_xml import NotXml, OtherDocument

MAX_FILES = 10_000
_MAX_DIRECTORY = 2_500_000  # bytes
_TOO_MANY = f"has more than the {MAX_FILES:,} files that I read"
# zipfile unpacks bzip2 and LZMA with no limit on memory.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


class _SmallReads(io.BytesIO):
    """zipfile reads an archive's whole directory in one call, and makes an object of each entry."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size and size > _MAX_DIRECTORY:
            raise LeftOut(_TOO_MANY)
        return super().read(size)


def read(content: bytes, report: Report) -> None:
    """Add an artifact's tests to the report. If any part is left out, read the rest and then raise `LeftOut`."""
    if content.startswith(b"PK"):
        _read_zip(content, report)
    else:
        with suppress(OtherDocument):
            junit.read(io.BytesIO(content), report)


def _read_zip(content: bytes, report: Report) -> None:
    with _unzipping(), zipfile.ZipFile(_SmallReads(content)) as archive:
        members, first = archive.infolist(), None
        for member in members[:MAX_FILES]:
            try:
                _read_member(archive, member, report)
            except LeftOut as error:
                first = first or error
    if first or members[MAX_FILES:]:
        raise first or LeftOut(_TOO_MANY)


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, report: Report) -> None:
    if member.compress_type not in _METHODS:
        raise LeftOut("is compressed in a way that I don't unpack")
    # A file that is called XML and isn't may be all that a dying runner wrote. macOS adds files named "._*".
    is_called_xml = member.filename.endswith(".xml") and "/._" not in f"/{member.filename}"
    ignored = (OtherDocument,) if is_called_xml else (OtherDocument, NotXml)
    with _unzipping(), archive.open(member) as file, suppress(*ignored):
        junit.read(file, report)


@contextmanager
def _unzipping() -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError):
        raise LeftOut("is a damaged or encrypted archive") from None
