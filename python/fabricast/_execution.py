"""Runs a command in this process, and converts its outcome to a result, warnings or an exception."""

import json
import os
import re
import threading
import warnings
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future, wait
from typing import Any

from . import _core
from ._errors import FabricastError, FabricastWarning, InputError, StallError
from ._options import ProgressCallback, Scenario
from ._result import Result
from ._serialization import encode_options, encode_swept_keys, encode_value, generate_toml_lines

_ERROR_CLASSES_BY_STATUS = {2: InputError, 3: StallError}
# File name of a dict scenario. It has no directory, so relative paths resolve against the working directory.
_DICT_FILE_NAME = "<scenario>.toml"
_POLL_INTERVAL_S = 0.1
_STOP_TIMEOUT_S = 2.0


def _run_in_worker_thread(
    command: str, operands: _core.Operands, options: dict[str, Any], progress: ProgressCallback | None
) -> tuple[int, str, list[str]]:
    """Python handles signals only on the main thread, so the calling thread polls while another one runs."""
    call = _core.Call()
    future: Future[tuple[int, str, list[str]] | None] = Future()

    def run_call() -> None:
        try:
            future.set_result(call.run(command, operands, options))
        except BaseException as error:
            future.set_exception(error)

    try:
        # Not a daemon thread: the interpreter must not unload the module while it runs.
        threading.Thread(target=run_call, name="fabricast", daemon=False).start()
        while not wait([future], _POLL_INTERVAL_S).done:
            if progress:
                progress(call.get_progress())
    except BaseException:
        call.request_stop()
        wait([future], _STOP_TIMEOUT_S)
        raise
    outcome = future.result()
    assert outcome is not None, "only this function requests a stop"
    if progress:
        progress(1.0)
    return outcome


def _rewrite_locations(message: str, toml_lines: Sequence[tuple[str, str]]) -> str:
    """Replace TOML line numbers with subscripts of the scenario dict, and `gpus= 8:` with `gpus=8:`."""
    subscripts = {str(number): text for number, (_, text) in enumerate(toml_lines, 1)}
    pattern = rf"{re.escape(_DICT_FILE_NAME)}(?::(\d+))?"
    message = re.sub(pattern, lambda match: "scenario" + subscripts.get(match[1], ""), message)
    return re.sub(r"^(\w+=) ", r"\1", message)


def run_command(
    command: str,
    main_table: str | None,
    options: Mapping[str, Any],
    scenario: Scenario | None = None,
    *,
    positionals: Iterable[Any] = (),
    vary: Mapping[Any, Any] | None = None,
) -> Result[Any]:
    """`main_table` is the default table of the result. An item of `positionals` may be a list or None."""
    operands = _core.Operands()
    operands.positionals = [
        encode_value(item)
        for argument in positionals
        for item in (argument if isinstance(argument, list | tuple) else [argument])
        if item is not None
    ]
    operands.swept_keys = list(encode_swept_keys(vary or {}))
    toml_lines = []
    if isinstance(scenario, Mapping):
        toml_lines = list(generate_toml_lines(scenario))
        operands.scenario_file = os.fsencode(_DICT_FILE_NAME)
        operands.scenario_text = os.fsencode("".join(f"{line}\n" for line, _ in toml_lines))
    elif scenario is not None:
        operands.scenario_file = os.fsencode(scenario)
    keywords = dict(options)
    progress = keywords.pop("progress", None)
    status, text, messages = _run_in_worker_thread(command, operands, encode_options(keywords), progress)

    for message in messages:
        warnings.warn(_rewrite_locations(message, toml_lines), FabricastWarning, stacklevel=3)
    if status > 1:
        raise _ERROR_CLASSES_BY_STATUS.get(status, FabricastError)(_rewrite_locations(text, toml_lines))
    result: Result[Any] = Result(json.loads(text), main_table, ok=status == 0)
    if failed_points := [point for point in result.get("points", []) if point.get("error")]:
        first_error = _rewrite_locations(failed_points[0]["error"]["message"], toml_lines)
        warnings.warn(
            f"{len(failed_points)} of the points failed; at {failed_points[0]['values']}: {first_error}",
            FabricastWarning,
            stacklevel=3,
        )
    return result
