"""`runci check-config` and `runci schema`."""

import json
from pathlib import Path
from typing import Any

import click

from bot.core.config.loader import MAX_BYTES, read_layers
from bot.core.config.problems import ConfigError
from bot.core.config.schema import Config

Schema = dict[str, Any]
_NULL = {"type": "null"}


def check(file: Path) -> bool:
    try:
        with file.open("rb") as stream:
            warnings = read_layers(stream.read(MAX_BYTES + 1), b"").warnings
    except OSError as error:
        raise click.ClickException(f"Can't read {file}: {error.strerror}") from None
    except ConfigError as error:
        for problem in error.problems:
            click.echo(": ".join(filter(None, (f"{file}:{problem.line}", problem.key, problem.message))))
        if error.more:
            click.echo(f"{file}: and {error.more} more")
        return False
    for warning in warnings:
        click.echo(f"{file}:{warning.line}: warning: {warning.key}: {warning.message}")
    click.echo(f"{file} is valid.")
    return True


def schema_text() -> str:
    model = Config.model_json_schema()
    model["$defs"] = {name: _widened(section) for name, section in model["$defs"].items()}
    head = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "runci.yml"}
    return json.dumps(head | _widened(model) | {"description": "A repository's .github/runci.yml."}, indent=2)


def _widened(strict: Schema) -> Schema:
    """Return the schema, widened to accept every way of writing a value in YAML.

    Pydantic's schema describes only the parsed values, so an editor would reject valid files.
    """
    schema = {("anyOf" if key == "oneOf" else key): value for key, value in strict.items() if key != "title"}
    if "anyOf" in schema:
        schema["anyOf"] = [_widened(choice) for choice in schema["anyOf"]]
    match schema.get("type"):
        case "string" if "enum" not in schema:
            schema["type"] = ["string", "number", "boolean"]  # a job may be called 3.10
        case "boolean":
            del schema["type"]
            schema["enum"] = [True, False, "yes", "no", "on", "off"]  # which YAML 1.2 reads as text
        case "array" if "enum" in schema["items"]:
            choice = schema.pop("items")
            schema["anyOf"] = [{"type": schema.pop("type"), "items": choice}, choice]
        case "array":
            item = _widened(schema["items"])
            schema |= item | {"type": ["array", *item["type"]], "items": _or_empty(item)}
        case "object":
            schema["type"] = ["object", "null"]
            if "properties" in schema:
                schema["properties"] = {key: _or_empty(_widened(field)) for key, field in schema["properties"].items()}
            else:
                schema["additionalProperties"] = _or_empty(_widened(schema["additionalProperties"]))
    return schema


def _or_empty(schema: Schema) -> Schema:
    if "anyOf" in schema:
        return schema if _NULL in schema["anyOf"] else schema | {"anyOf": [*schema["anyOf"], _NULL]}
    if "enum" in schema:
        return {key: value for key, value in schema.items() if key != "type"} | {"enum": [*schema["enum"], None]}
    if "type" in schema:
        types = [schema["type"]] if isinstance(schema["type"], str) else schema["type"]
        return schema | {"type": list(dict.fromkeys([*types, "null"]))}
    return schema  # a reference to a section, which may be empty already
