"""Serialize values for Redis. A value that is damaged, or in a later release's format, is never half read."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, cast

from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import to_json

from bot.core.model.state import FORMAT_VERSION, State
from bot.store import upgrade

T = TypeVar("T")

# Building an adapter is slow, so there is one for each type.
codec: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


class Unreadable(Exception):
    """A stored value can't be loaded. The message says why, and quotes nothing that was stored."""


class _Versioned(BaseModel):
    version: int = 1  # the first release's events and dead letters have none


def dump(value: object) -> bytes:
    return codec(type(value)).dump_json(value, exclude_defaults=True)


def dump_versioned(value: object) -> bytes:
    """Serialize with the format version, so that an older worker refuses the value and can't drop unknown fields."""
    return to_json({"version": FORMAT_VERSION, **codec(type(value)).dump_python(value, mode="json")})


def load(shape: type[T], stored: bytes | str) -> T:
    try:
        version = 1 if issubclass(shape, tuple) else _Versioned.model_validate_json(stored).version
        if version > FORMAT_VERSION:
            raise Unreadable(f"it is in format {version}, and this release reads up to {FORMAT_VERSION}")
        if shape is State and version == 1:
            return cast(T, upgrade.state_from_2(codec(State).validate_python(upgrade.state_from_1(stored)), stored))
        if shape is State and version == 2:
            return cast(T, upgrade.state_from_2(codec(State).validate_json(stored), stored))
        return cast(T, codec(shape).validate_json(stored))
    except ValidationError as error:
        mistake = error.errors()[0]
        raise Unreadable(f"{'.'.join(map(str, mistake['loc'])) or 'it'} is not valid: {mistake['msg']}") from None


def load_all(shape: type[T], stored: Iterable[bytes | str | None]) -> list[T]:
    """Load the stored values, skipping any that are missing or unreadable."""
    values = []
    for serialized in filter(None, stored):
        with suppress(Unreadable):
            values.append(load(shape, serialized))
    return values


def load_many(shape: type[T], stored: Iterable[bytes | str | None]) -> list[T]:
    """Like `load_all`, but in one pass, for thousands of values that have no version."""
    values = [value for value in stored if isinstance(value, bytes)]
    try:
        return cast(list[T], codec(list[shape]).validate_json(b"[%b]" % b",".join(values)))  # type: ignore[valid-type]
    except ValidationError:
        return load_all(shape, values)


def load_if_readable(shape: type[T], stored: bytes | str | None) -> T | None:
    return next(iter(load_all(shape, [stored])), None)
