"""What a job's `if` in a workflow file proves. Where that can't be decided, the answer is False."""

import re
from collections.abc import Callable

_TOKEN = re.compile(r"'(?:[^']|'')*'|&&|\|\||[()]")
_EVENT = re.compile(r"github\.event_name([!=]=)'(\w+)'")
_BRANCH_OR_TAG = re.compile(
    r"github\.ref=='refs/(?:tags|heads)/(?!gh-readonly-queue/)[^']+'|github\.ref_type=='tag'"
    r"|(?:startswith|contains)\(github\.ref,'refs/tags[^']*'\)"
)
MAX_NESTING = 20


def needs_label(condition: str, label: str) -> bool:
    """Whether the condition is false in every `pull_request` run that lacks the label."""
    name = "".join(label.split()).casefold().replace("'", "''")
    asks_for_it = (
        f"contains(github.event.pull_request.labels.*.name,'{name}')",
        f"github.event.label.name=='{name}'",
        f"'{name}'==github.event.label.name",
    )
    return _is_false(
        condition, lambda atom: _is_other_event(atom, "pull_request") or atom.removesuffix("==true") in asks_for_it
    )


def rules_out_event(condition: str, event: str) -> bool:
    """Whether the condition is false in every run for the event, as that of a job for releases is on a pull request."""
    has_own_ref = event in ("pull_request", "merge_group")
    return _is_false(
        condition, lambda atom: _is_other_event(atom, event) or (has_own_ref and bool(_BRANCH_OR_TAG.fullmatch(atom)))
    )


def _is_other_event(atom: str, event: str) -> bool:
    found = _EVENT.fullmatch(atom)
    return found is not None and (found[2] == event) == (found[1] == "!=")


def _is_false(condition: str, is_false_atom: Callable[[str], bool], depth: int = 0) -> bool:
    """`is_false_atom` is given each comparison or call in lower case, with no spaces."""
    text = re.sub(r"^\$\{\{(.*)\}\}$", r"\1", condition.strip(), flags=re.S).strip()
    if depth > MAX_NESTING or "${{" in text:  # GitHub takes text around an expression as a string, which is true
        return False
    for operator, combine in (("||", all), ("&&", any)):
        if len(parts := _operands(text, operator)) > 1:
            return combine(_is_false(part, is_false_atom, depth + 1) for part in parts)
    if text.startswith("(") and text.endswith(")"):
        return _is_false(text[1:-1], is_false_atom, depth + 1)
    return is_false_atom("".join(text.split()).casefold())


def _operands(text: str, operator: str) -> list[str]:
    """Split at each `operator` that is outside strings and parentheses."""
    parts, start, depth = [], 0, 0
    for token in _TOKEN.finditer(text):
        depth += (token[0] == "(") - (token[0] == ")")
        if token[0] == operator and not depth:
            parts.append(text[start : token.start()])
            start = token.end()
    return [*parts, text[start:]]
