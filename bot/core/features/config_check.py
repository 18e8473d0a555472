"""Tell a pull request of the mistakes that it would put into `runci.yml`, or into its owner's defaults."""

from bot.core.config.loader import read_config
from bot.core.config.problems import ConfigError
from bot.core.config.schema import CONFIG_PATH, DEFAULTS_PATH
from bot.core.features.effects import Effects, PutComment
from bot.core.model.facts import Lookups, PullFacts
from bot.core.model.state import State
from bot.core.replies import wording
from bot.core.text import code

KEY = "config"


def is_due(state: State) -> bool:
    return state.head.config_check == "due"


def show(state: State, facts: PullFacts, lookups: Lookups) -> Effects:
    if not facts.pull.open:
        return Effects(then=lambda state: state.with_head(config_check=""))  # a reopening makes the check due again
    mistakes = {CONFIG_PATH: _mistakes(lookups, CONFIG_PATH, lookups.owner_defaults())}
    if lookups.holds_defaults():
        mistakes[DEFAULTS_PATH] = _mistakes(lookups, DEFAULTS_PATH, b"")
    paragraphs = [
        f"{code(path)} has mistakes on {wording.short(facts.pull.head)}. "
        f"Once merged, they would keep me from starting anything:\n\n{found}"
        for path, found in mistakes.items()
        if found
    ]
    body = (
        "\n\n".join(paragraphs)
        or f"This pull request no longer brings a mistake into {' or '.join(map(code, mistakes))}."
    )
    effects = (PutComment(KEY, body),) if paragraphs or KEY in state.posts else ()
    return Effects(effects, then=lambda state: state.with_head(config_check="done"))


def _mistakes(lookups: Lookups, path: str, defaults: bytes) -> str:
    files = lookups.files()
    if files is not None and path not in files:  # any mistakes are the base branch's
        return ""
    try:
        read_config(lookups.proposed_file(path), defaults)
    except ConfigError as error:
        own = ConfigError([problem for problem in error.problems if not problem.in_defaults], error.more)
        return wording.mistakes(own) if own.problems else ""
    return ""
