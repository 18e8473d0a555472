"""Tell whether an error is the network's, from what went wrong, with which host, and in the course of what.

Every pattern here is matched against lower-case text, which is several times faster than ignoring case.
"""

import re

# What went wrong.
_LOOKUP = re.compile(
    r"(?:could(?: not|n't)|can(?:not|'t)|unable to|failed to) (?:resolve|look ?up|translate) (?:host|proxy|address)"
    r"|temporary failure (?:in name resolution|resolving)|could not resolve '[\w-]++\.[\w.-]++'$|eai_again"
    r"|unknown ?host(?! key| os| arch| cpu| platform| system| type)|no such (?:host|name \(http)|host not found"
    r"|name (?:or service not known|does not resolve|could not be resolved)|no address associated with"
    r"|getaddrinfo:? (?:enotfound|failed|name or|temporary)|nodename nor servname|server misbehaving"
    r"|dns (?:error|(?:lookup|resolution) (?:error|fail))|network is unreachable"
)
_BROKEN_CONNECTION = re.compile(
    r"connection (?:was |has been )?(?:reset|timed out|broken|aborted|forcibly closed|closed by remote host)"
    r"|(?:read|connect|operation|download has) timed out|(?:handshake|i/o) timeout|timeout was reached"
    r"|no route to host|incompleteread|readtimeouterror|premature end of (?:content-length|chunk)"
    r"|empty reply from server|response\.{3} no data received|retrieval incomplete"
    r"|(?:remote (?:end|host)|server) (?:closed|terminated)(?= the| conn)"
    r"|client\.timeout (?:exceeded|of)|net::opentimeout|stream error: stream id"
    r"|gnutls(?: recv error|_handshake\(\) failed)|ssl_error_syscall|k?(?:ex|sh)_exchange_identification"
    r"|(?:curl:? \(?|rpc failed; result=)(?:18|28|35|52|55|56|92)\b"
)
# Node.js's words for the same, which as often mean that the project's own server has died.
_BROKEN_SOCKET = re.compile(
    r"econnreset|e(?:socket)?timedout|socket (?:hang up|disconnected|connection timeout)|premature close"
    r"|other side closed|request timeout: /|\bfetch failed$",
    re.M,
)
# A package manager's, git's or a CI system's own finding that a transfer broke off.
_BROKEN_DOWNLOAD = re.compile(
    r"spurious network error|trouble with your network connection|temporary error \(try again later\)"
    r"|hash sum mismatch|mirror sync in progress|keyserver (?:receive failed|timed out)|condahttperror: http 000"
    r"|failed to resolve action download info|failed to download archive .{0,300} after \d+ attempts"
    r"|error: timeout after \d+ minutes|rpc failed; (?:result=\d+, )?http (?:code = )?(?:0|408)\b|fatal: early eof"
)
_NO_CONNECTION = re.compile(
    r"connection refused|econnrefused|e(?:host|net)unreach"
    r"|(?:failed to|unable to|could(?:n't| not)|can(?:not|'t)) "
    r"(?:connect to|reach host|establish (?:\w++ ){0,2}connection)"
)
_SERVER_ERROR = re.compile(
    r"bad.gateway|service (?:temporarily )?unavailable|gateway.time.?out|internal server error|too many 50\d error"
    r"|(?:error|status|code|response|http(?:/[\d.]++)?|returned|got|responded with)(?: is| was)?[ :='\"(]{1,4}e?"
    r"5(?:0[0234]|2\d|30)\b(?![.,]\d)|\b5(?:0[0234]|2\d) (?:server error|backend|first byte)"
)
# Any word for the layers below HTTP, unless it is part of a name. It counts only as the reason for a failed transfer.
_TRANSPORT = re.compile(
    r"(?<![\w./@'\"`-])(?:(?:re|dis)?connect(?:ion|ing|ed)?s?|socket|network|dns|tcp|http/?2|peer|handshake|eof"
    r"|timed? ?out(?! ?[=:] ?\d)|deadline|broken pipe|hung up|unreachable|premature\w*+|partial file|respond"
    r"|transfer closed|closed pipe|(?:is|be) down)(?![\w/@'\"`-]|\.\w)|timeout(?:error|exception)"
    r"|could not fetch specs from"
)
_SYMPTOMS = (_LOOKUP, _BROKEN_CONNECTION, _BROKEN_SOCKET, _NO_CONNECTION, _SERVER_ERROR, _TRANSPORT)
_BAD_TLS = re.compile(r"alert protocol version|wrong version number|certificate.verify.failed|certificate problem")
# An answer that will be the same next time.
_REFUSAL = re.compile(
    r"(?<![\w./:-])(?:40[0134]|41\d|501)\b(?![./-]\w)|not found|(?:could(?: not|n't)|failure to) find|forbidden|denied"
    r"|(?:un|not )auth(?:ori[sz]|enticat)ed|certificate|pkix|protocol.version|handshake.failure|blocked mirror"
    r"|checksum|cannot access|no connector|was cached"
)

# With which host.
_LOOPBACK = re.compile(r"localhost|127\.\d+\.\d+\.\d++(?!:53\b)|::1\b(?!\]:53\b)|0\.0\.0\.0|unix:|\.sock\b|testserver")
_HOST = re.compile(
    r"(?:://(?:[^\s/@]{1,100}@)?|host=|(?:resolve|unknown) host(?:name)?:? |host name |unknownhostexception: "
    r"|(?:econn[a-z]{1,9}|etimedout|enotfound|eai_again) |lookup (?=\S++ on |\S+: ))['\"]?([a-z0-9][\w.-]*+)"
    r"|(?:host |connect(?:ion)? to |tcp |connect\(2\) for )['\"]?([a-z0-9-]++\.[a-z0-9][\w.-]*+)"
    r"|\b(?:to|on) ([a-z][\w-]*+):\d{4,5}\b"
)
# A container, an address or a service of the job's own network, or a name that is reserved for tests.
_OWN_HOST = re.compile(r"[^.]++\.?|(?:10|192\.168|172\.(?:1[6-9]|2\d|3[01]))\.[\d.]++|.*\.(?:test|invalid|local|svc)")
# Where an error names no host, these show that the job was talking to a database, a browser or a server that it ran.
_OWN_SERVICE = re.compile(
    r"(?<![a-z])(?:psycopg|postgres|mysql|redis|mongo|amqp|selenium|webdriver|driver\.|smoke|e2e|health)"
    r"|\b(?:start|wait|listen)(?:ing|ed) (?:\w++ ){0,3}(?:server|port)\b"
)
_PYTHON_FRAME = re.compile(r'^  file "[^"]*+"', re.M)

# In the course of what.
_DOWNLOAD = re.compile(
    r"(?<![\w/-])(?:download(?:s|ed|ing)?|clon(?:e|ing)|registry|mirror(?:s|list)?|[a-z]{0,10}artifacts?)\b"
    r"|keyserver|gpg key|remotefetcher|/releases/download/|/@v/"
    r"|(?:resolve|install|retriev|fetch|restor)\w*+ (?:\w++ )?(?:dependenc|package|plugin|requirement|source|specs)"
    r"|\bpull(?:ing)? (?:\w++ )?(?:image|manifest|layer)|unexpected http status|service index|\berror nu\d"
    r"|unable to access '|rpc failed|^remote: |^npm (?:err!|error) (?:code )?e?5\d\d|^gh: |^[ew]: failed to fetch"
    r"|^[\d: -]{20}error 5\d\d: "  # wget
    r"|failed to solve: (?!process|executor)|failed to push [\w-]++\.\w"
    # The URL of a file, or of a host that serves packages or source code.
    r"|://\w\S{1,300}?\.(?:t?gz|xz|bz2|zst|zip|jar|pom|whl|gem|deb|rpm|nupkg|exe|msi|dmg|sh|git|phar|csv)\b(?![./]\w)"
    r"|(?://|host=')(?:[\w-]++\.){0,4}?(?:registry|repo\d?|repository|packag\w++|mirrors?|dl|archive|pypi|pythonhosted"
    r"|(?<!docs\.)maven|rubygems|crates|proxy|nuget|anaconda"
    r"|docker(?=\.io)|ghcr|gcr|quay|api\.github|codeload|githubusercontent)\.",
    re.M,
)
_TRANSFER = r"(?:download|fetch|clon(?:e|ing)|transfer|retriev|pull|push|upload|[a-z]{0,10}artifact)"
_FAILED_TRANSFER = re.compile(
    rf"\b(?:fail(?:ed|ure)|unable|could(?: not|n't)|cannot|error)\b\W{{1,3}}(?:\w++ ){{0,2}}{_TRANSFER}"
    rf"|\b{_TRANSFER}\w*+ (?:\S++ ){{0,3}}(?:fail|error|timed out)|fetcherror|\bfrom (?:the )?registry"
    r"|\b(?:get|head|read|request to) ['\"]?https?:/|unable to (?:access '|load the service index)"
)
# An error that gives only a status, so that what was asked for must be read from the output around it.
_ONLY_STATUS = re.compile(
    r"^[\W\d]*+(?:[\w.]*error\W++|fatal\W++)?(?:\w*curl|(?:unexpected )?http|response|5\d\d\b|the remote server)", re.M
)
_URL = re.compile(r"https?://\S++")
# Pipes to a daemon or a device break too, so with no host named it takes a network's protocol or one of its clients.
_CLIENT = re.compile(r"(?<![a-z])(?:http|ssl|tls|gnutls|tcp|ssh|kex|curl|wget|git\b|urllib|rpc)")
# With no URL in sight, these show a download: an action's, a script's or a function's name, or a failed unpacking.
_DOWNLOAD_NEARBY = re.compile(
    r"\]run [\w./-]{0,80}(?:setup|install|toolchain|checkout|cache|artifact|load|docker/)[\w./-]*+@"
    r"|(?:install|setup|download|fetch)[\w-]{0,40}\.(?:\w*sh|[cm]?js|ps1)\b|add-apt-repository"
    r"|, in (?:urlretrieve|_?download)|^(?:tar|gzip|unzip): |^\W*+downloading ",
    re.M,
)


def is_loopback(text: str) -> bool:
    return bool(_LOOPBACK.search(text))


def names_remote_host(text: str) -> bool:
    # pip's retries name only the path on its index.
    return "after connection broken" in text or not all(map(_OWN_HOST.fullmatch, _hosts(text)))


def is_network_failure(text: str, around: str, in_test: bool) -> bool:
    """Whether an error's `text` is of a failure to reach another machine, which may be over by the next run.

    `around` is the command and the output next to the error, for a tool that doesn't repeat what it was asking for.
    """
    if _BROKEN_DOWNLOAD.search(text) and not in_test:
        return True
    if not any(kind.search(text) for kind in _SYMPTOMS):
        return False
    lookup, remote, download = bool(_LOOKUP.search(text)), names_remote_host(text), bool(_DOWNLOAD.search(text))
    if in_test and not remote:  # tests talk to their own servers and mocks
        return lookup and not _hosts(text)
    failed_transfer = download and bool(_FAILED_TRANSFER.search(text))
    own_server = not (download or lookup) and _is_own_server(text, around)
    if not remote and (own_server or (_hosts(text) and not failed_transfer)):
        return False
    if lookup or (remote and _NO_CONNECTION.search(text)):
        return True
    if _BROKEN_CONNECTION.search(text):
        over_network = remote or download or _CLIENT.search(f"{text}\n{around}") or _shows_download(around)
        return bool(over_network) and not _BAD_TLS.search(text)
    if _BROKEN_SOCKET.search(text):
        return remote or download or _shows_download(around)
    if _SERVER_ERROR.search(text):
        nearby = _shows_download if _ONLY_STATUS.search(text) else _shows_failed_download
        return download or (not remote and nearby(around))
    if _NO_CONNECTION.search(text) and _URL.search(around) and not _REFUSAL.search(around) and _shows_download(around):
        return True
    return failed_transfer and not in_test and not _REFUSAL.search(text)


def is_from_outside(text: str, around: str) -> bool:
    """Whether an answer that the job's own server might also give names another host, or comes from a download."""
    return names_remote_host(text) or bool(_DOWNLOAD.search(text)) or _shows_download(around)


def _shows_failed_download(around: str) -> bool:
    return bool(_FAILED_TRANSFER.search(around) and _DOWNLOAD.search(around))


def _shows_download(around: str) -> bool:
    if _shows_failed_download(around):
        return True
    urls = _URL.findall(around)
    return all(map(_DOWNLOAD.search, urls)) if urls else bool(_DOWNLOAD_NEARBY.search(around))


def _hosts(text: str) -> list[str]:
    return ["".join(found.groups("")) for found in _HOST.finditer(text)]


def _is_own_server(text: str, around: str) -> bool:
    if is_loopback(around) or any(map(_OWN_HOST.fullmatch, _hosts(around))):
        return True
    if _OWN_SERVICE.search(text) or any(map(_OWN_SERVICE.search, _PYTHON_FRAME.findall(around))):
        return True
    # A service's name may also be that of the package or the action which installs it.
    return bool(_OWN_SERVICE.search(around)) and not _shows_download(around)
