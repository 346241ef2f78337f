"""Converts Python values to scenario TOML and to the option values that _core accepts."""

import json
import numbers
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any


def _to_builtin(value: Any) -> Any:
    """Convert NumPy and pandas values, paths and iterables to built-in types."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, os.PathLike | bytes):
        return os.fsdecode(value)
    if isinstance(value, Iterable) and not isinstance(value, str | Mapping):
        return list(value)
    return value


def _format_toml(value: Any) -> str:
    """Format `value` as single-line TOML. Keys whose value is None are omitted."""
    value = _to_builtin(value)
    if isinstance(value, bool | str):
        return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
    if isinstance(value, numbers.Real):
        return str(value) if isinstance(value, int) else repr(float(value))
    if isinstance(value, list):
        return f"[{', '.join(map(_format_toml, value))}]"
    if isinstance(value, Mapping):
        members = (
            f"{_format_toml(str(key))} = {_format_toml(item)}"
            for key, item in value.items()
            if item is not None
        )
        return f"{{{', '.join(members)}}}"
    raise TypeError(f"expected a string, number, bool, path, list or dict, but got {value!r}")


def generate_toml_lines(
    table: Mapping[str, Any], key_path: tuple[str, ...] = (), table_subscripts: str = ""
) -> Iterator[tuple[str, str]]:
    """Yield each TOML line of `table`, with the subscripts that select its value in the scenario dict."""
    subtables = []
    for key, raw_value in table.items():
        value = _to_builtin(raw_value)
        name, subscripts = _format_toml(str(key)), f"{table_subscripts}[{key!r}]"
        header = ".".join((*key_path, name))
        if isinstance(value, Mapping):
            subtables.append((f"[{header}]", value, name, subscripts))
        elif isinstance(value, list) and value and all(isinstance(item, Mapping) for item in value):
            subtables += [
                (f"[[{header}]]", item, name, f"{subscripts}[{index}]") for index, item in enumerate(value)
            ]
        elif value is not None:
            yield f"{name} = {_format_toml(value)}", subscripts
    for header, subtable, name, subscripts in subtables:
        yield header, subscripts
        yield from generate_toml_lines(subtable, (*key_path, name), subscripts)


def _format_value(value: Any) -> str:
    """Format `value` in the syntax of an override: a string unquoted, and anything else as TOML."""
    value = _to_builtin(value)
    return value if isinstance(value, str) else _format_toml(value)


def encode_value(value: Any) -> bytes:
    """Encode `value` as the file system does, so that a path that is not valid UTF-8 is preserved."""
    return os.fsencode(_format_value(value))


def _flatten_keys(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _flatten_keys(value, f"{prefix}{key}.")
        elif value is not None:
            yield f"{prefix}{key}", value


def encode_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """A dict becomes a list of key=value items. An option that is None, False or "" is omitted."""
    encoded: dict[str, Any] = {}
    for name, raw_value in options.items():
        value = _to_builtin(raw_value)
        if isinstance(value, Mapping):
            encoded[name] = [
                os.fsencode(f"{key}={_format_value(item)}") for key, item in _flatten_keys(value)
            ]
        elif isinstance(value, list):
            encoded[name] = [encode_value(item) for item in value]
        elif value is not None and value is not False and value != "":
            encoded[name] = value if isinstance(value, int | float) else encode_value(value)
    return encoded


def _format_list_item(value: Any) -> str:
    """Quote a string that would otherwise be parsed as several values, a range or TOML."""
    text = _format_value(value)
    delimiters = (",", "..", "[", "]", "{", "}", '"', "'")
    needs_quotes = isinstance(_to_builtin(value), str) and (
        not text or any(item in text for item in delimiters)
    )
    return _format_toml(text) if needs_quotes else text


def _encode_swept_key(key: str, raw_values: Any) -> bytes:
    """A string is a list or a range in the syntax of --vary. A string within a list is always one value."""
    values = _to_builtin(raw_values)
    text = ",".join(map(_format_list_item, values)) if isinstance(values, list) else _format_value(values)
    return os.fsencode(f"{key}={text}")


def encode_swept_keys(vary: Mapping[Any, Any]) -> Iterator[tuple[bool, bytes]]:
    """Yield each key with its values, and whether it shares the axis of the preceding key.

    The keys of a tuple form one axis, which has a tuple of values for each step.
    """
    for keys, values in vary.items():
        if isinstance(keys, str):
            yield False, _encode_swept_key(keys, values)
            continue
        steps = [_to_builtin(step) for step in _to_builtin(values)]
        if not all(isinstance(step, list) and len(step) == len(keys) for step in steps):
            raise TypeError(f"each step of {keys} needs a tuple of {len(keys)} values")
        for index, key in enumerate(keys):
            yield index > 0, _encode_swept_key(key, [step[index] for step in steps])
