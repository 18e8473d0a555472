"""Checks calls, answers and webhooks against GitHub's published descriptions.

What GitHub sends may lack fields, but may have none that the description lacks. What is sent to GitHub must also
have every required field. Each check returns its problems as a list of sentences.
"""

import json
import re
import subprocess
import tarfile
import tempfile
from functools import cache
from pathlib import Path

from bot.sandbox.github.api_actions import LOG_STORE
from bot.sandbox.github.apps import NEW_APP_PAGE

CACHE = Path(__file__).parents[2] / ".contract"
REST = "@octokit/openapi@24.0.0"
WEBHOOKS = "@octokit/openapi-webhooks@12.1.0"

# Statuses that GitHub gives but does not describe, by operation ("*" is any).
UNDESCRIBED = {
    ("*", 304): "any GET can be conditional",
    ("*", 401): "any call can carry a bad or expired token",
    ("*", 403): "any call can hit a rate limit; re-runs are also refused this way",
    ("*", 404): "anything missing, or hidden from the token",
    ("actions/create-workflow-dispatch", 422): "an unknown ref or an undeclared input",
    ("repos/create-commit-status", 422): "a description that is too long, or a 1,001st status",
    ("checks/list-for-ref", 422): "an unknown commit",
}

TYPES = {
    "null": (type(None),),
    "boolean": (bool,),
    "integer": (int,),
    "number": (int, float),
    "string": (str,),
    "array": (list,),
    "object": (dict,),
}
TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(Z|[+-]\d\d:\d\d)")
SPANS_SLASHES = ("{path}", "{basehead}")


@cache
def description(package, product="api.github.com"):
    archive = CACHE / (package.removeprefix("@").replace("/", "-").replace("@", "-") + ".tgz")
    if not archive.exists():
        CACHE.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:  # so that half a download is never taken for whole
            subprocess.run(["npm", "pack", "--loglevel=error", package], cwd=folder, check=True)
            (Path(folder) / archive.name).replace(archive)
    with tarfile.open(archive, "r|gz") as tar:
        member = next(each for each in tar if each.name == f"package/generated/{product}.json")
        return Description(json.load(tar.extractfile(member)))


class Description:
    def __init__(self, document):
        self.document = document

    def resolve(self, node):
        while "$ref" in node:
            keys, node = node["$ref"].split("/")[1:], self.document
            for key in keys:
                node = node[key]
        return node

    def forms(self, schema):
        """Return each plain schema that a value may follow, with oneOf, anyOf and allOf multiplied out."""
        schema = self.resolve(schema)
        forms = [{key: value for key, value in schema.items() if key not in ("allOf", "oneOf", "anyOf")}]
        groups = [[part] for part in schema.get("allOf", [])] + [schema[k] for k in ("oneOf", "anyOf") if k in schema]
        for choices in groups:
            forms = [_merge(form, other) for form in forms for choice in choices for other in self.forms(choice)]
        return forms

    def problems(self, value, schema, where, complete=False):
        """Return the problems with the nearest form, preferring one of the value's own type; none if a form fits."""
        results = [self._form_problems(value, form, where, complete) for form in self.forms(schema)]
        return min(results, key=lambda found: (any(each.startswith(f"{where}:") for each in found), len(found)))

    def _form_problems(self, value, form, where, complete):
        if value is None and form.get("nullable"):
            return []
        names = form.get("type", list(TYPES))
        if not any(type(value) in TYPES[name] for name in ([names] if isinstance(names, str) else names)):
            return [f"{where}: {value!r:.60} is not of type {names}"]
        if value is not None and value not in form.get("enum", [value]):
            return [f"{where}: {value!r} is not one of {form['enum']}"]
        if isinstance(value, str) and form.get("format") == "date-time" and not TIMESTAMP.fullmatch(value):
            return [f"{where}: {value!r} is not a timestamp"]
        if isinstance(value, list):
            items = form.get("items", {})
            return [found for item in value for found in self.problems(item, items, f"{where}[]", complete)]
        return self._field_problems(value, form, where, complete) if isinstance(value, dict) else []

    def _field_problems(self, value, form, where, complete):
        problems = [f"{where}.{key}: missing" for key in form.get("required", []) if complete and key not in value]
        for key, item in value.items():
            schema = form.get("properties", {}).get(key, form.get("additionalProperties", False))
            if schema is False:
                problems.append(f"{where}.{key}: no such field")
            elif schema is not True:
                problems += self.problems(item, schema, f"{where}.{key}", complete)
        return problems


def _merge(first, second):
    fields = first.get("properties", {}).copy()
    for key, schema in second.get("properties", {}).items():
        fields[key] = {"allOf": [fields[key], schema]} if key in fields else schema
    return first | second | {"properties": fields, "required": first.get("required", []) + second.get("required", [])}


class Checker:
    """Checks against one product's description: "api.github.com", or an Enterprise Server such as "ghes-3.19"."""

    def __init__(self, product="api.github.com"):
        self.product = product
        self.rest = description(REST, product)
        # Literal segments win: /pulls/comments is not /pulls/{pull_number}.
        templates = sorted(self.rest.document["paths"], key=lambda path: [s[:1] == "{" for s in path.split("/")])
        self.patterns = {template: _pattern(template) for template in templates}

    def route(self, method, path):
        """Return the template of the described route that serves this call, or None."""
        paths = self.rest.document["paths"]
        return next((t for t, p in self.patterns.items() if method.lower() in paths[t] and p.fullmatch(path)), None)

    def calls(self, calls):
        """Check requests and their statuses, as in `gh.calls`. Injected failures (0, 429, 5xx) pass."""
        to_api = [call for call in calls if not (call.path.startswith(LOG_STORE) or NEW_APP_PAGE.fullmatch(call.path))]
        return [problem for call in to_api for problem in self._call(call)]

    def answer(self, method, path, status, body):
        """Check the JSON body of an answer; None stands for no body."""
        operation, where = self._operation(method, path), f"{method} {path} {status}"
        if operation is None:
            return [f"{where}: no such route"]
        schema = self._json_schema(operation["responses"].get(str(status), {}))
        if schema is None and status >= 400:
            schema = {"$ref": f"#/components/schemas/{'validation-error' if status == 422 else 'basic-error'}"}
        if schema is None:
            return [] if body is None else [f"{where}: has no body"]
        return self.rest.problems(body, schema, where)

    def webhook(self, event, payload):
        hooks = description(WEBHOOKS, self.product)
        name = "-".join(filter(None, (event, payload.get("action")))).replace("_", "-")
        if name not in hooks.document["webhooks"]:
            return [f"{name}: no such webhook"]
        content = hooks.resolve(hooks.document["webhooks"][name]["post"]["requestBody"])["content"]
        return hooks.problems(payload, content["application/json"]["schema"], name)

    def _operation(self, method, path):
        template = self.route(method, path)
        return template and self.rest.document["paths"][template][method.lower()]

    def _json_schema(self, node):
        return self.rest.resolve(node).get("content", {}).get("application/json", {}).get("schema")

    def _call(self, call):
        operation, where = self._operation(call.method, call.path), f"{call.method} {call.path}"
        if operation is None:
            return [f"{where}: no such route"]
        problems = self._query(call.query, operation, where)
        request = self.rest.resolve(operation.get("requestBody", {}))
        body = call.body
        if operation["operationId"] == "issues/add-labels" and isinstance(body, list):
            body = {"labels": body}  # the description allows a bare array in its prose, though not in its schema
        if schema := self._json_schema(request):
            if body is not None or request.get("required"):
                problems += self.rest.problems(body, schema, f"{where} body", complete=True)
        elif body:
            problems.append(f"{where}: takes no body")
        injected = call.status in (0, 429) or call.status >= 500
        excused = any((name, call.status) in UNDESCRIBED for name in ("*", operation["operationId"]))
        if not (str(call.status) in operation["responses"] or injected or excused):
            problems.append(f"{where}: never answers {call.status}")
        return problems

    def _query(self, query, operation, where):
        parameters = map(self.rest.resolve, operation.get("parameters", []))
        schemas = {each["name"]: self.rest.resolve(each["schema"]) for each in parameters if each["in"] == "query"}
        values = {name: _from_query(text, schemas.get(name, {}).get("type")) for name, text in query.items()}
        if ".." in query.get("created", ""):  # the description has a range in its prose, and one time in its schema
            values["created"], schemas["created"] = query["created"].split(".."), {"items": schemas["created"]}
        return self.rest.problems(values, {"properties": schemas}, f"{where} query")


def _pattern(template):
    parts = re.split(r"({[^}]+})", template)
    spanning = ("{ref}",) if "/git/" in template else SPANS_SLASHES  # there, a ref is written as heads/NAME
    return re.compile("".join(".*" if p in spanning else "[^/]+" if p[:1] == "{" else re.escape(p) for p in parts))


def _from_query(text, kind):
    if kind == "integer" and text.isdecimal():
        return int(text)
    return {"true": True, "false": False}.get(text, text) if kind == "boolean" else text
