"""Note, while a log streams past, what is needed to fetch and to judge the job's reports."""

import re
from collections.abc import Iterable, Iterator

MAX_UPLOADS = 500  # as on GitHub
_TAIL = 4_000_000  # bytes
_OVERLAP = 1000  # bytes, more than a line about an upload takes
_MARK = b" successfully finalized. Artifact ID "
_UPLOAD = re.compile(rb"Artifact ([^\r\n]{1,600}?)" + re.escape(_MARK) + rb"(\d{1,19})\b(?=[\r\n])")


class LogTap:
    def __init__(self) -> None:
        self.uploads: dict[str, int] = {}  # each Actions artifact's id, by name; only the log says whose they are
        self._tail = bytearray()

    @property
    def tail(self) -> bytes:
        return bytes(self._tail)

    def watch(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            self._note(chunk)
            yield chunk
        self._note(b"\n")

    def _note(self, chunk: bytes) -> None:
        start = max(0, len(self._tail) - _OVERLAP)
        self._tail += chunk
        if self._tail.find(_MARK, start) >= 0 and len(self.uploads) < MAX_UPLOADS:
            for found in _UPLOAD.finditer(self._tail, start):
                self.uploads[found[1].decode(errors="replace")] = int(found[2])
        del self._tail[:-_TAIL]
