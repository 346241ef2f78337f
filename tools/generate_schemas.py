#!/usr/bin/env python3
"""usage: generate_schemas.py [--check] FABRICAST

Writes the JSON Schemas under schemas/ and python/fabricast/_results.py. The outputs of the commands come from
schemas/results.txt, and the scenario keys from the program FABRICAST. With --check, writes nothing and fails
if a file is outdated.
"""

import json
import re
import subprocess
import sys
import textwrap
from dataclasses import dataclass, field, replace
from keyword import iskeyword
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
DIALECT = "https://json-schema.org/draft/2020-12/schema"
LINE_LENGTH = 110
JSON_TYPES = {"string": "string", "int": "integer", "number": "number", "bool": "boolean", "null": "null"}
PYTHON_TYPES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}

Schema = dict[str, Any]


def make_reference(name: str) -> Schema:
    return {"$ref": f"#/$defs/{name}"}


def make_closed_object(properties: dict[str, Schema], **keywords: Any) -> Schema:
    return {**keywords, "type": "object", "properties": properties, "additionalProperties": False}


def format_json(value: Any, indent: str = "", line_depth: int = -1) -> str:
    """Formats `value` with each member of a `properties` object on one line, which keeps diffs short."""
    if not isinstance(value, dict) or not value or line_depth == 0:
        return json.dumps(value, ensure_ascii=False)
    inner_indent = indent + "  "
    members = [
        f"{inner_indent}{json.dumps(key)}: "
        + format_json(member, inner_indent, 1 if key == "properties" and line_depth < 0 else line_depth - 1)
        for key, member in value.items()
    ]
    return "{\n" + ",\n".join(members) + f"\n{indent}}}"


# Outputs of the commands


@dataclass
class Key:
    schema: Schema
    description: str
    is_required: bool


@dataclass
class Definition:
    description: str
    keys: dict[str, Key] = field(default_factory=dict)
    bases: list[str] = field(default_factory=list)
    alias: Schema | None = None


def parse_type(text: str) -> Schema:
    alternatives = re.findall(r"(?:\(.*?\)|\{.*?\}|[^|])+", text)
    if all(alternative.startswith('"') for alternative in alternatives):
        return {"enum": [json.loads(alternative) for alternative in alternatives]}
    if len(alternatives) > 1:
        if all(alternative in JSON_TYPES for alternative in alternatives):
            return {"type": [JSON_TYPES[alternative] for alternative in alternatives]}
        return {"anyOf": [parse_type(alternative) for alternative in alternatives]}
    if text.endswith("[]"):
        return {"type": "array", "items": parse_type(text[:-2])}
    if text.startswith("("):
        return parse_type(text[1:-1])
    if text.startswith("{"):
        return {"type": "object", "additionalProperties": parse_type(text[1:-1])}
    return {"type": JSON_TYPES[text]} if text in JSON_TYPES else make_reference(text)


def parse_definitions(path: Path) -> dict[str, Definition]:
    definitions: dict[str, Definition] = {}
    keys: dict[str, Key] = {}
    for line_number, line in enumerate(path.read_text().splitlines(), 1):
        header = re.fullmatch(r"(\w+)(?: < ([^:]+)| = (\S+))?: (.+)", line)
        key = re.fullmatch(r"  (\w+)(\??) (\S+) (.+)", line)
        if header and header[1] not in definitions:
            keys = {}
            alias = parse_type(header[3]) if header[3] else None
            definitions[header[1]] = Definition(header[4], keys, (header[2] or "").split(), alias)
        elif key and key[1] not in keys:
            keys[key[1]] = Key(parse_type(key[3]), key[4], is_required=not key[2])
        elif line and not line.startswith("#"):
            sys.exit(f"{path}:{line_number}: invalid or duplicate definition")
    return definitions


def collect_keys(definitions: dict[str, Definition], name: str) -> dict[str, Key]:
    """Returns the keys of the object `name`, those of its bases included."""
    keys = {}
    for base in definitions[name].bases:
        for key_name, key in collect_keys(definitions, base.removesuffix("?")).items():
            keys[key_name] = replace(key, is_required=False) if base.endswith("?") else key
    return keys | definitions[name].keys


def make_definition_schema(definitions: dict[str, Definition], name: str) -> Schema:
    definition = definitions[name]
    if definition.alias:
        return {"description": definition.description, **definition.alias}
    keys = collect_keys(definitions, name)
    return make_closed_object(
        {key_name: {**key.schema, "description": key.description} for key_name, key in keys.items()},
        description=definition.description,
        required=[key_name for key_name, key in keys.items() if key.is_required],
    )


def collect_schemas(definitions: dict[str, Definition], name: str, schemas: dict[str, Schema]) -> None:
    """Adds the schema of `name` to `schemas`, after all that it refers to."""
    if name in schemas:
        return
    schema = make_definition_schema(definitions, name)
    for dependency in re.findall(r"#/\$defs/(\w+)", json.dumps(schema)):
        collect_schemas(definitions, dependency, schemas)
    schemas[name] = schema


def make_result_schema(definitions: dict[str, Definition], name: str) -> Schema:
    schemas: dict[str, Schema] = {}
    collect_schemas(definitions, name, schemas)
    root = schemas.pop(name)
    return {"$schema": DIALECT, "title": name, **root, "$defs": dict(sorted(schemas.items()))}


def format_python_type(schema: Schema) -> str:
    match schema:
        case {"$ref": str(reference)}:
            return reference.rpartition("/")[2]
        case {"enum": values}:
            return f"Literal{json.dumps(values)}"
        case {"anyOf": alternatives}:
            return " | ".join(map(format_python_type, alternatives))
        case {"items": item}:
            return f"list[{format_python_type(item)}]"
        case {"additionalProperties": value}:
            return f"dict[str, {format_python_type(value)}]"
        case {"type": list(names)}:
            return " | ".join(PYTHON_TYPES[name] for name in names)
    return PYTHON_TYPES[schema["type"]]


def format_python_definition(name: str, schema: Schema) -> str:
    if "properties" not in schema:
        return f"{name} = {format_python_type(schema)}\n"
    types = {
        key: format_python_type(value)
        if key in schema["required"]
        else f"NotRequired[{format_python_type(value)}]"
        for key, value in schema["properties"].items()
    }
    if any(map(iskeyword, types)):
        members = "".join(f'        "{key}": {annotation},\n' for key, annotation in types.items())
        return f'{name} = TypedDict(\n    "{name}",\n    {{\n{members}    }},\n)\n'
    summary = textwrap.shorten(schema["description"].partition(". ")[0], LINE_LENGTH - 11)
    members = "".join(f"    {key}: {annotation}\n" for key, annotation in types.items())
    return f'class {name}(TypedDict):\n    """{summary}."""\n\n{members}'


def format_python_module(definitions: dict[str, Definition], names: list[str]) -> str:
    schemas: dict[str, Schema] = {}
    for name in names:
        collect_schemas(definitions, name, schemas)
    header = (
        '"""The result type of each command. `./dev docs` generates it from schemas/results.txt."""\n\n'
        "from typing import Literal, NotRequired, TypedDict\n"
    )
    return "\n\n".join(
        [header, *(format_python_definition(name, schema) for name, schema in schemas.items())]
    )


# Scenarios

SCALAR = {"type": ["string", "number", "boolean"]}
QUANTITY_TYPES = {"size", "rate", "time", "compute rate", "power", "length", "money"}
PROVENANCE_KEYS = {
    "basis": {"type": "string", "description": "specified, measured, fitted or assumed"},
    "source": {"type": "string", "description": "A key of [source], or the text of the source"},
}


def make_value_schema(type_name: str, limits: str) -> Schema:
    """Converts the type and the range of a Param, as the key reference prints them."""
    if match := re.fullmatch(r"(?:list of|(\d+) x) (.+)", type_name):
        item = make_value_schema(match[2], limits)
        length = {"minItems": int(match[1]), "maxItems": int(match[1])} if match[1] else {}
        # A string is a comma-separated list, and any other scalar a list of one item.
        return {"anyOf": [{"type": "array", "items": item, **length}, {"type": "string"}, item]}
    if type_name in ("number", "whole number"):
        bounds = (
            dict(zip(("minimum", "maximum"), map(json.loads, limits.split(" to ")), strict=True))
            if limits
            else {}
        )
        # A string is a number, a percentage or a ratio such as "3:1".
        return {"type": ["number" if type_name == "number" else "integer", "string"], **bounds}
    if type_name in QUANTITY_TYPES:
        return {"type": ["string", "number"]}
    if type_name == "text":
        return SCALAR
    if type_name == "true or false":
        return {"type": "boolean"}
    if " or " not in type_name:
        sys.exit(f"the key type '{type_name}' has no schema")
    return {"enum": re.split(", | or ", type_name)}


def parse_key_reference(reference: str) -> dict[str, Schema]:
    """Returns the schema of each section of `fabricast show --reference`, keyed by its heading."""
    sections = {}
    for heading, description, table in re.findall(
        r"^## `(.+)`\n\n(.+)\n\n((?:\|.*\n)+)", reference, re.MULTILINE
    ):
        properties = {}
        for row in table.splitlines()[2:]:
            name, type_name, default, limits, meaning = (cell.strip() for cell in row[1:-1].split("|", 4))
            facts = {"Type": type_name in QUANTITY_TYPES and type_name, "Range": limits, "Default": default}
            sentences = [re.sub(r"\\(.)", r"\1", meaning)]
            sentences += [
                "Required" if fact == "required" else f"{label}: {fact}"
                for label, fact in facts.items()
                if fact
            ]
            properties[name.strip("`")] = make_value_schema(type_name, limits) | {
                "description": ". ".join(sentences)
            }
        sections[heading] = make_closed_object(properties, description=description)
    return sections


def extend_value_schema(schema: Schema, alternative: Schema) -> Schema:
    value = {keyword: setting for keyword, setting in schema.items() if keyword != "description"}
    return {"anyOf": [value, alternative], "description": schema["description"]}


def make_job_schema(sections: dict[str, Schema], definitions: dict[str, Schema]) -> Schema:
    """Adds one definition per job kind, and returns the schema that selects among them by `kind`."""
    common = sections["[[job]]"]
    conditions = []
    for heading, section in sections.items():
        if not (match := re.fullmatch(r'\[\[job\]\] with kind = "(.+)"', heading)):
            continue
        kind = match[1]
        properties = common["properties"] | section["properties"]
        if "model" in properties:
            properties["model"] = extend_value_schema(properties["model"], make_reference("model"))
        definitions[f"{kind}-job"] = section | {"properties": properties}
        condition = {
            "properties": {"kind": {"const": kind}},
            "required": [] if kind == "training" else ["kind"],
        }
        conditions.append({"if": condition, "then": make_reference(f"{kind}-job")})
    return {
        "description": common["description"],
        "type": "object",
        "properties": {"kind": common["properties"]["kind"]},
        "allOf": conditions,
    }


def make_scenario_schema(reference: str) -> Schema:
    sections = parse_key_reference(reference)
    sections["[cluster]"]["properties"] = (
        sections["[server.NAME]"]["properties"] | sections["[cluster]"]["properties"]
    )
    sections["[nccl]"]["patternProperties"] = {"^NCCL_": SCALAR}
    definitions = {
        "annotated-value": make_closed_object(
            {
                "value": {"description": "The value"},
                **PROVENANCE_KEYS,
                "note": {"type": "string", "description": "A remark on the source"},
            },
            description="A value with its provenance",
            required=["value"],
        )
    }
    properties: dict[str, Schema] = {
        "schema": {"const": 1, "description": "Version of the format"},
        "source": {
            "type": "object",
            "additionalProperties": {"type": "string"},
            "description": "Named sources",
        },
    }
    for heading, section in sections.items():
        name = heading.strip("[]").removesuffix(".NAME")
        if " with kind" in heading:
            continue
        definitions[name] = make_job_schema(sections, definitions) if name == "job" else section
        item = make_reference(name)
        if heading.endswith(".NAME]"):
            annotated = make_reference("annotated-value")
            section["properties"] = PROVENANCE_KEYS | {
                key: extend_value_schema(value, annotated) for key, value in section["properties"].items()
            }
            properties[name] = {"type": "object", "additionalProperties": item}
        else:
            properties[name] = (
                {"anyOf": [{"type": "array", "items": item}, item]} if heading.startswith("[[") else item
            )
    description = "A fabricast scenario, with keys and choices in their canonical spelling"
    return make_closed_object(
        properties, **{"$schema": DIALECT}, title="Scenario", description=description
    ) | {"$defs": definitions}


def generate_files(program: str) -> dict[Path, str]:
    definitions = parse_definitions(ROOT / "schemas/results.txt")
    result_names = [name for name in definitions if name.endswith("Result")]
    reference = subprocess.run(
        [program, "show", "--reference"], check=True, stdout=subprocess.PIPE, text=True
    ).stdout
    schemas = {
        name.removesuffix("Result").lower(): make_result_schema(definitions, name) for name in result_names
    }
    schemas["scenario"] = make_scenario_schema(reference)
    files = {
        ROOT / f"schemas/{name}.schema.json": format_json(schema) + "\n" for name, schema in schemas.items()
    }
    return files | {ROOT / "python/fabricast/_results.py": format_python_module(definitions, result_names)}


def main() -> None:
    match sys.argv[1:]:
        case ["--check", program]:
            files = generate_files(program)
            if outdated := [
                path.name for path, text in files.items() if not path.exists() or path.read_text() != text
            ]:
                sys.exit(f"outdated: {', '.join(outdated)}; run ./dev docs")
        case [program] if not program.startswith("-"):
            for path, text in generate_files(program).items():
                path.write_text(text)
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
