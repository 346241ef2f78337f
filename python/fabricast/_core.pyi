from collections.abc import Sequence
from typing import Any

def get_version() -> str: ...
def list_keywords(command: str) -> list[str]:
    """Return the names that `options` of Call.run() may have."""

class Operands:
    """The parameters that a command's function declares by name, in the file system's encoding."""

    positionals: Sequence[bytes]
    scenario_file: bytes
    scenario_text: bytes | None
    swept_keys: Sequence[tuple[bool, bytes]]

class Call:
    """One invocation of a command. One thread runs it, and others may poll or stop it."""

    def run(
        self, command: str, operands: Operands, options: dict[str, Any]
    ) -> tuple[int, str, list[str]] | None:
        """Return the exit status, the JSON report or error message, and the warnings; None if stopped."""
    def request_stop(self) -> None: ...
    def get_progress(self) -> float: ...
