"""Stream a build's log, or one of its artifacts."""

from collections.abc import Iterator

import requests

from bot.services.errors import Refused, Unavailable
from bot.services.http import tls
from bot.services.http.deadline import is_timeout, with_deadlines

CHUNK_BYTES = 1 << 18
CONNECT_SECONDS = 10
DEADLINE_SECONDS = 60


def from_link(url: str) -> Iterator[bytes]:
    """Stream a file from a signed URL, which must be sent no credentials, not even those of a .netrc file."""
    with with_deadlines(requests.Session()) as session:
        try:
            timeout = CONNECT_SECONDS, DEADLINE_SECONDS
            answer = session.get(url, stream=True, timeout=timeout, auth=lambda request: request)
        except requests.RequestException as error:
            raise Unavailable("its server " + (tls.certificate_problem(error) or "doesn't answer")) from None
        yield from chunks(answer)


def chunks(answer: requests.Response) -> Iterator[bytes]:
    with answer:
        if answer.status_code not in (200, 206):
            raise (Unavailable if answer.status_code >= 500 else Refused)(f"its server answered {answer.status_code}")
        try:
            yield from answer.iter_content(CHUNK_BYTES)
        except requests.RequestException as error:
            if is_timeout(error):
                raise Refused(f"it takes more than {DEADLINE_SECONDS} seconds to download") from None
            raise Unavailable("its download broke off") from None
