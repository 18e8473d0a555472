"""The fields that we ask Jenkins for, and what they mean."""

import re
from dataclasses import replace

from pydantic import BaseModel, Field

from bot.core.model.jobs import Args, Build, Result, Target

PAGE_SIZE = 50
STUCK_SECONDS = 15 * 60
# Values for the `tree` parameter. Without it, Jenkins sends far more, and slowly.
_PARAMETERS = "parameters[name,value]"
BUILD = (
    "number,url,result,building,inProgress,timestamp,duration,queueId,"
    f"actions[revision[pullHash,merge,target[hash],hash],causes[shortDescription],{_PARAMETERS},"
    "lastBuiltRevision[SHA1],remoteUrls]"
)
QUEUED = f"id,why,stuck,inQueueSince,cancelled,executable[number],task[url],actions[{_PARAMETERS}]"
JOB = (
    "url,nextBuildNumber,property[parameterDefinitions[name,defaultParameterValue[value]]],"
    f"queueItem[{QUEUED}],builds[{BUILD}]{{0,{PAGE_SIZE}}}"
)
_BY_A_PERSON = ("$UserInterruption", ".input.Rejection")
# Jenkins calls these builds aborted too. Each cause's class, with the real result and the cause in English.
_BY_JENKINS = {
    "$ExceededTimeout": (Result.TIMED_OUT, "Timeout has been exceeded"),
    "$RemovedNodeCause": (Result.FAILED, "Agent was removed"),
    "$RemovedNodeTimeoutCause": (Result.FAILED, "Agent went offline, and didn't come back"),
}
_RESULTS = {"SUCCESS": Result.PASSED, "ABORTED": Result.CANCELLED, "NOT_BUILT": Result.CANCELLED}


class _Commit(BaseModel):
    hash: str = ""


class _Revision(_Commit):
    pullHash: str = ""
    merge: bool = False
    target: _Commit | None = None  # the base's tip, which is listed even if the build doesn't merge with it


class _Cause(BaseModel):
    kind: str = Field(default="", alias="_class")
    shortDescription: str = ""


class _Value(BaseModel):
    value: object = None  # left out for a password

    @property
    def text(self) -> str:
        return (
            str(self.value).lower() if isinstance(self.value, bool) else "" if self.value is None else str(self.value)
        )


class _Parameter(_Value):
    name: str


class _Definition(BaseModel):
    name: str
    defaultParameterValue: _Value | None = None


class _GitRevision(BaseModel):
    SHA1: str = ""


class _Action(BaseModel):
    lastBuiltRevision: _GitRevision | None = None
    remoteUrls: list[str] = []
    parameters: list[_Parameter] = []
    revision: _Revision | None = None
    causes: list[_Cause] = []


class _Numbered(BaseModel):
    number: int


class _WithActions(BaseModel):
    actions: list[_Action | None] = []

    @property
    def parameters(self) -> dict[str, str]:
        return {parameter.name: parameter.text for action in self.actions if action for parameter in action.parameters}


class _Task(BaseModel):
    url: str = ""


class BuildJson(_Numbered, _WithActions):
    url: str = ""
    result: str | None = None
    building: bool = False
    inProgress: bool = False
    timestamp: int = 0
    duration: int = 0
    queueId: int = -1


class QueuedJson(_WithActions):
    id: int
    task: _Task = _Task()
    why: str | None = None
    stuck: bool = False
    inQueueSince: int = 0
    cancelled: bool = False
    executable: _Numbered | None = None


class QueueJson(BaseModel):
    items: list[QueuedJson] = []


class _Property(BaseModel):
    parameterDefinitions: list[_Definition] = []


class JobJson(BaseModel):
    kind: str = Field(default="", alias="_class")
    url: str = ""
    nextBuildNumber: int = 1
    properties: list[_Property] = Field(default=[], alias="property")
    queueItem: QueuedJson | None = None
    builds: list[BuildJson] = []  # newest first
    allBuilds: list[BuildJson] = []

    @property
    def defaults(self) -> dict[str, str]:
        """The default value of every parameter that the job declares."""
        definitions = (definition for entry in self.properties for definition in entry.parameterDefinitions)
        return {definition.name: (definition.defaultParameterValue or _Value()).text for definition in definitions}


def args_of(listed: _WithActions, target: Target, job: JobJson) -> Args:
    """Return a build's arguments: the values that differ from both runci.yml's default and Jenkins' own.

    Jenkins' defaults are left out because the builds that it starts by itself have them.
    """
    ours, values = replace(target, args=()).values, listed.parameters
    given = {arg.name: values[arg.name] for arg in target.declared if arg.name in values}
    return tuple(
        sorted(pair for pair in given.items() if pair[1] not in (ours.get(pair[0]), job.defaults.get(pair[0], "")))
    )


def is_as_asked(listed: _WithActions, target: Target, job: JobJson) -> bool:
    wanted = job.defaults | target.values
    return all(could_be(listed, arg.name, wanted[arg.name]) for arg in target.declared if arg.name in job.defaults)


def could_be(listed: _WithActions, name: str, sent: str) -> bool:
    """Whether a build's parameter could have come from the value `sent`. A password is hidden, so it matches any."""
    values = [
        parameter.value
        for action in listed.actions
        if action
        for parameter in action.parameters
        if parameter.name == name
    ]
    return any(
        value is None or (value is (sent.lower() == "true") if isinstance(value, bool) else str(value).strip() == sent)
        for value in values
    )


def checked_out(listed: BuildJson, repo: str) -> str:
    """Return the commit of `repo` that the Git plugin checked out. The plugin lists shared libraries too."""
    taken = {
        tuple(action.remoteUrls): action.lastBuiltRevision.SHA1
        for action in listed.actions
        if action and action.lastBuiltRevision
    }
    name = re.compile(rf"[/:]{re.escape(repo.partition('/')[2])}(\.git)?/?$", re.I)
    return next((sha for urls, sha in taken.items() if not urls or any(map(name.search, urls))), "")


def queued_build(queued: QueuedJson, now: float) -> Build:
    stuck = queued.stuck or 0 < queued.inQueueSince / 1000 < now - STUCK_SECONDS
    return Build(str(queued.id), Result.QUEUED, detail=(queued.why or "no reason given") if stuck else "")


def as_build(listed: BuildJson, target: Target, our_user: str) -> Build:
    # `result` can be set while the build goes on, and still get worse.
    running = listed.building or listed.inProgress or listed.result is None
    actions = [action for action in listed.actions if action]
    revisions = [action.revision for action in actions if action.revision]
    shas = [revision.hash if target.branch else revision.pullHash for revision in revisions]
    # Find aborts by their class, since the description is translated. Only the description has the user's id.
    causes = [cause for action in actions for cause in action.causes]
    aborts = [cause.shortDescription for cause in causes if cause.kind.endswith(_BY_A_PERSON)]
    result, why = Result.RUNNING if running else _RESULTS.get(listed.result or "", Result.FAILED), ""
    if listed.result == "ABORTED" and not (running or aborts):
        known = (found for cause in causes for kind, found in _BY_JENKINS.items() if cause.kind.endswith(kind))
        result, why = next(known, (result, ""))
    us = re.compile(rf"(?<![\w.@-]){re.escape(our_user)}(?![\w.@-])", re.I | re.A)
    return Build(
        ref=str(listed.queueId) if listed.queueId >= 0 else f"build-{listed.number}",
        result=result,
        cause=why,
        number=listed.number,
        url=listed.url,
        sha=next(filter(None, shas), ""),
        base=next((revision.target.hash for revision in revisions if revision.merge and revision.target), ""),
        started_at=listed.timestamp / 1000 or None,
        seconds=None if running else listed.duration / 1000,
        cancelled_by=next((abort for abort in aborts if not us.search(abort)), ""),
    )


class ReportJson(BaseModel):
    failCount: int = 0
