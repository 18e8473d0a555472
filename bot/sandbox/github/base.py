"""Refusals, accounts and locking, shared by the GitHub stand-in's modules."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Protocol, TypeVar, cast

if TYPE_CHECKING:
    from bot.sandbox.github.service import GitHub

Json = dict[str, Any]
DOCS = "https://docs.github.com/rest"


class Refusal(Exception):
    """A refusal by GitHub. The Python objects raise it, and the API answers with its status and body."""

    def __init__(self, status: int, message: str, errors: list[Json] | None = None, docs: str = DOCS) -> None:
        super().__init__(message)
        self.status = status
        self.body: Json = {"message": message, "documentation_url": docs}
        if status != 422:  # the description of a validation error has no such field
            self.body["status"] = str(status)
        if errors:
            self.body["errors"] = errors


def invalid(resource: str, field: str, message: str) -> Refusal:
    error = {"resource": resource, "code": "custom", "field": field, "message": message}
    return Refusal(422, "Validation Failed", [error])


@dataclass(frozen=True)
class Account:
    id: int
    login: str
    type: str


class Part(Protocol):
    gh: GitHub


T = TypeVar("T")
S = TypeVar("S", bound=Part)
P = ParamSpec("P")


def found(thing: T | None) -> T:
    if thing is None:
        raise Refusal(404, "Not Found")
    return thing


def atomic(method: Callable[Concatenate[S, P], T]) -> Callable[Concatenate[S, P], T]:
    """Hold the lock, so that no API call sees half of a change."""

    @wraps(method)
    def locked(self: S, /, *args: P.args, **kwargs: P.kwargs) -> T:
        with self.gh.lock:
            return method(self, *args, **kwargs)

    return cast("Callable[Concatenate[S, P], T]", locked)
