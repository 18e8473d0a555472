"""Tell from their names whether the steps that a failure skipped had work to do."""

import re
from collections.abc import Iterable

_RESULTS = r"(?:coverage|codecov|coveralls|results?|reports?|artifacts?|logs?|screenshots?|traces?|videos?|caches?)\b"
_IDLE = re.compile(
    r"Post[ -](?!process|build|test|install|deploy)|(?:Stop containers|Complete job|Finalize Job|Clean ?up|Tear ?down)$"
    rf"|(?:upload|publish|archive|store|save|send|submit)\b.{{0,60}}?\b{_RESULTS}|(?:codecov|coveralls)\b"
    r"|Publish(?:TestResults|CodeCoverageResults|PipelineArtifact|BuildArtifacts)$"
    r"|Run (?:actions/(?:upload-artifact|cache/save)|codecov/[\w-]++|coverallsapp/github-action)@"
    # A gate's other branch
    r"|Run exit 0$|(?:Success|OK|(?:all )?(?:[\w-]++ ){0,3}(?:passed|succeeded|successful))\W*+$",
    re.I,
)
_CHECKS_TOO = re.compile(r"\b(?:check|verify|ensure|enforce|assert|validate|threshold|lint|run)\b", re.I)


def any_is_work(names: Iterable[str]) -> bool:
    """Whether any of the steps does more than tidy up or upload results.

    One that its own condition would have skipped anyway counts, since CI doesn't say why a step was skipped.
    """
    return any(
        not _IDLE.match(name) or (not name.startswith("Post") and _CHECKS_TOO.search(name.removeprefix("Run ")))
        for name in names
    )
