"""Tell a pull request of the mistakes that it would put into `runci.yml`."""

from dataclasses import replace

from bot.core import wording
from bot.core.config_reader import ConfigError, Problem, read_config
from bot.services import github
from bot.store.limits import Priority
from workers.posts import Wanted, publish
from workers.visit import Visit

KEY = "config"


def check_proposed_config(visit: Visit) -> None:
    if visit.state.head.config_check != "due":
        return
    pull = visit.outline().pull
    problems = _problems(visit, pull.head) if pull.open else ()
    if pull.open and (problems or KEY in visit.state.posts):
        body = wording.proposed_config(pull.head, problems)
        if not publish(visit, Wanted(KEY, body, Priority.ANSWER)):
            return
    visit.save(replace(visit.state, head=replace(visit.state.head, config_check="done" if pull.open else "")))


def _problems(visit: Visit, sha: str) -> tuple[Problem, ...]:
    try:
        read_config(github.config_bytes(visit.api, ref=sha) or b"")
    except ConfigError as error:
        files = github.read_files(visit.api, visit.number)  # the mistake may be the base branch's
        return error.problems if files is None or wording.CONFIG_PATH in files else ()
    return ()
