"""Read a repository's `runci.yml`, merged over its owner's defaults."""

import math
from base64 import b64decode, b64encode
from dataclasses import replace
from functools import lru_cache

import structlog
import yaml

from bot.core.config.loader import read_layers
from bot.core.config.problems import ConfigError
from bot.core.config.schema import CONFIG_PATH, DEFAULTS_PATH, DEFAULTS_REPO, Config, TriageKeys
from bot.core.model.jobs import Run
from bot.core.parsing.phrases import CommentFilter
from bot.core.replies import wording
from bot.core.text import without_markup
from bot.services.errors import Unavailable
from bot.services.github import owner_defaults, pulls, shapes
from bot.services.github.api import Api
from bot.store.cache import cached_defaults, comment_filters
from bot.store.records import repos
from bot.store.records.repos import EffectiveConfig, ValidConfig

MAX_FOLDER = 1000  # GitHub lists no more entries of a folder
NO_FOLDER_SECONDS = 24 * 3600
WEBHOOK_SECONDS = 30
_NO_CONFIG = "no config file"
_UNSET: tuple[object, ...] = (None, "", [], {})
_FOLDER, _, _NAME = CONFIG_PATH.rpartition("/")

log = structlog.get_logger()


def read_repo_config(api: Api, absent_seconds: int = 0) -> tuple[Config, str]:
    """Return the default branch's configuration and no message or, if it is unusable, the last valid one and why."""
    config, message = _read(api, absent_seconds)
    return config.with_pages() if api.guard.settings.public_url else config, message


def _read(api: Api, absent_seconds: int) -> tuple[Config, str]:
    redis, repo, inherited = api.redis, api.repo, api.pool.submit(owner_defaults.read, api)
    own = _default_config_bytes(api, absent_seconds) if api.overrides.config is None else api.overrides.config
    if inherited.result().content is None and (trouble := inherited.result().trouble):
        comment_filters.write(redis, repo.id, comment_filters.last_known(redis, repo.id))
        unreadable = f"{_file(True, repo.owner)} can't be read: {without_markup(trouble)}"
        return _keep_last_valid(api, (unreadable,)), wording.defaults_unreadable_message(repo.owner, trouble)
    try:
        config = read_layers(own, inherited.result().data).config
    except ConfigError as error:
        # The last good file's phrases stay, so that whoever types one is told of the mistake.
        comment_filters.write(redis, repo.id, comment_filters.last_known(redis, repo.id))
        mistakes = tuple(f"{_file(problem.in_defaults, repo.owner)}, {problem}" for problem in error.problems)
        mistakes += (f"and {error.more} more",) * bool(error.more)
        return _keep_last_valid(api, mistakes), wording.config_error_message(
            error, repo.owner, api.overrides.config_name
        )
    if own or not absent_seconds:  # a cached 404 may be out of date, so store nothing based on it
        comment_filters.write(redis, repo.id, CommentFilter.of(config))
        repos.save_effective_config(redis, repo.id, _in_force(own, inherited.result().data, repo.owner), api.now())
        stored = repos.valid_config(redis, repo.id)
        review_seen_at = (stored.review_seen_at or api.now()) if config.allow.review else 0
        valid = ValidConfig(b64encode(own).decode(), inherited.result().content or "", review_seen_at=review_seen_at)
        if valid != replace(stored, missing_at=0):
            repos.save_valid_config(redis, repo.id, valid)
    return config, ""


def triage_keys(api: Api) -> TriageKeys:
    """Return the keys that each log needs. They are memoized, since a read of the configuration writes to Redis."""
    return api.cache.memo("triage keys", lambda: read_repo_config(api)[0].triage_keys)


def reviews_since(api: Api, config: Config) -> float:
    """Return since when `allow.review` has been on. A review's own webhook may be what makes us read the key."""
    seen_at = repos.valid_config(api.redis, api.repo.id).review_seen_at if config.allow.review else 0
    return seen_at - WEBHOOK_SECONDS if seen_at else math.inf


def _keep_last_valid(api: Api, mistakes: tuple[str, ...]) -> Config:
    """Return the last valid configuration, and store it as the one in force despite these mistakes."""
    valid = repos.valid_config(api.redis, api.repo.id)
    files = b64decode(valid.own), b64decode(valid.inherited)
    try:
        config = read_layers(*files).config
    except ConfigError:  # an earlier release accepted it
        config, files = Config(), (b"", b"")
    in_force = replace(_in_force(*files, api.repo.owner), mistakes=mistakes)
    if repos.save_effective_config(api.redis, api.repo.id, in_force, api.now()):
        meanwhile = "statuses and labels follow the last valid one"
        log.warning("the configuration has mistakes", first=mistakes[0], meanwhile=meanwhile)
    return config


def _file(in_defaults: bool, owner: str) -> str:
    return f"{DEFAULTS_PATH} in {owner}/{DEFAULTS_REPO}" if in_defaults else CONFIG_PATH


@lru_cache(maxsize=64)
def _in_force(own: bytes, inherited: bytes, owner: str) -> EffectiveConfig:
    layers = read_layers(own, inherited)
    values = layers.config.model_dump(mode="json")
    values["summary"] = values["summary"] or False  # as people write it
    for name, job in layers.config.jobs.items():  # most of a job's keys are for other CI systems, and are empty
        keys = values["jobs"][name].items()
        values["jobs"][name] = {key: value for key, value in keys if key in job.model_fields_set or value not in _UNSET}
    texts = {key: yaml.safe_dump(value, sort_keys=False, allow_unicode=True) for key, value in values.items()}
    sources = {key: _file(key in layers.inherited, owner) for key in (*layers.own, *layers.inherited)}
    return EffectiveConfig({key: text.removesuffix("...\n").strip() for key, text in texts.items()}, sources)


def read_comment_filter(api: Api, absent_seconds: int = 0) -> CommentFilter:
    config, mistakes = read_repo_config(api, absent_seconds)
    return comment_filters.last_known(api.redis, api.repo.id) if mistakes else CommentFilter.of(config)


def _default_config_bytes(api: Api, absent_seconds: int) -> bytes:
    # A 404 always costs quota, but the listing of the file's folder has an ETag.
    was_absent = api.cache.has_flag(_NO_CONFIG)
    if was_absent and _folder_lacks_config(api):
        return b""
    found = pulls.read_file(api, CONFIG_PATH, absent_seconds)
    if found is None and not was_absent and any(entry.name == _NAME for entry in _folder(api) or ()):
        raise Unavailable(f"GitHub lists {CONFIG_PATH}, and then says that it isn't there")
    if kept := _kept_through_404(api, found):
        return kept
    if was_absent != (found is None):
        (api.cache.set_flag if found is None else api.cache.forget)(_NO_CONFIG)
        _folder_lacks_config(api)  # read it now, so that the next command has its ETag
    return found or b""


def _kept_through_404(api: Api, found: bytes | None) -> bytes:
    """Return the last valid file if it has only just gone missing, with its whole folder.

    GitHub now and then answers 404 for no reason, and that must not lift the file's rules.
    """
    valid = repos.valid_config(api.redis, api.repo.id)
    is_missing = found is None and bool(valid.own) and _folder(api) is None
    missing_at = (valid.missing_at or api.now()) if is_missing else 0
    if missing_at != valid.missing_at:
        repos.save_valid_config(api.redis, api.repo.id, replace(valid, missing_at=missing_at))
    return b64decode(valid.own) if is_missing and api.now() < missing_at + owner_defaults.TROUBLE_SECONDS else b""


def may_have_config(api: Api) -> bool:
    """Whether the configuration may differ from `Config()`, going by the last read. This makes no call."""
    if api.guard.settings.public_url:
        return True
    inherited = cached_defaults.read(api.redis, api.repo.owner)
    return not api.cache.has_flag(_NO_CONFIG) or bool(inherited and inherited.content)


def mirrored_pull(api: Api, run: Run) -> int:
    """Return the number of the pull request on whose mirror the run is; 0 if it is on none."""
    may_be = run.event == "push" and any(map(str.isdigit, run.branch)) and may_have_config(api)
    return read_repo_config(api)[0].mirrored_pull(run.branch) if may_be else 0


def _folder(api: Api) -> list[shapes.Entry] | None:
    return api.find(f"contents/{_FOLDER}", list[shapes.Entry], NO_FOLDER_SECONDS)


def _folder_lacks_config(api: Api) -> bool:
    listing = _folder(api)
    return listing is not None and len(listing) < MAX_FOLDER and all(entry.name != _NAME for entry in listing)
