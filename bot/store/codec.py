"""Between JSON and our own types, for a process that runs for months."""

from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter
from pydantic_core import SchemaValidator

T = TypeVar("T")


def codec(shape: type[T]) -> TypeAdapter[T]:
    return _codec(shape)  # type: ignore[arg-type]  # mypy doesn't take a type for hashable


@cache
def _codec(shape: Any) -> TypeAdapter[Any]:
    adapter = TypeAdapter(shape)
    # By default pydantic keeps 16,384 strings that it has read, and its `config` is refused for a dataclass.
    adapter.validator = SchemaValidator(adapter.core_schema, {"cache_strings": "keys"})
    return adapter
