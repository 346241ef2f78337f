#!/usr/bin/env python3
"""Runs the commands of documentation pages, and compares the documented output with the program's.

The commands of a page run in order, in a temporary directory that contains only the examples. Each must exit
with status 0, or with the status in a trailing comment such as "# exits with 1".

Every `text` block is program output, and follows a marker that selects paragraphs of the standard output of
the preceding command:

    <!-- output of the last command: paragraphs 2 to 3 -->

Blank lines separate paragraphs. Both bounds are inclusive; 1 is the first paragraph and -1 the last.
"""

import argparse
import difflib
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
COMMAND_OR_OUTPUT_BLOCK = re.compile(
    r"^(?:\./dev run|\$ fabricast|#   fabricast) (?P<arguments>[^\n]*)"
    r"|^(?P<marker>[^\n]*)\n```text\n(?P<output>.*?)^```$",
    re.DOTALL | re.MULTILINE,
)
OUTPUT_MARKER = re.compile(r"<!-- output of the last command: paragraphs (-?[1-9]\d*) to (-?[1-9]\d*) -->")
# tests/cli/validate_test.cpp compares this block, with tolerances for differences between math libraries.
ACCURACY_MARKER = "<!-- output of validate: written by ./dev accuracy -->"


class PageError(Exception):
    """A documented command failed, or an output marker is invalid."""


def run_command(program: Path, arguments: str, working_directory: str) -> str:
    """Runs `program` with shell-expanded `arguments`, checks the exit status and returns standard output."""
    status_comment = re.search(r"# exits with (\d+)", arguments)
    expected_status = int(status_comment[1]) if status_comment else 0
    process = subprocess.run(
        ["bash", "-c", f'"$0" {arguments}', program],
        cwd=working_directory,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    if process.returncode != expected_status:
        raise PageError(
            f"exit status {process.returncode}, expected {expected_status}: fabricast {arguments}\n"
            f"{process.stderr}"
        )
    return process.stdout


def select_paragraphs(output: str, marker: str) -> str:
    """Returns the paragraphs of `output` that `marker` selects."""
    bounds = OUTPUT_MARKER.fullmatch(marker)
    if not bounds:
        raise PageError(f"a text block follows '{marker}', expected a marker like {OUTPUT_MARKER.pattern}")
    paragraphs = re.split(r"\n{2,}", output.strip("\n"))
    first, last = (bound - 1 if bound > 0 else len(paragraphs) + bound for bound in map(int, bounds.groups()))
    if not output or not 0 <= first <= last < len(paragraphs):
        raise PageError(f"{marker} is out of range for this output:\n{output}")
    return "\n\n".join(paragraphs[first : last + 1]) + "\n"


def render_page(program: Path, text: str) -> str:
    """Runs the commands in `text`, and returns `text` with the actual output in its output blocks."""
    if not COMMAND_OR_OUTPUT_BLOCK.search(text):
        raise PageError("the page has no commands")
    last_output = ""
    with tempfile.TemporaryDirectory() as working_directory:
        shutil.copytree(ROOT / "examples", Path(working_directory, "examples"))

        def render_match(match: re.Match[str]) -> str:
            nonlocal last_output
            if match["arguments"] is not None:
                last_output = run_command(program, match["arguments"], working_directory)
            elif match["marker"] != ACCURACY_MARKER:
                return f"{match['marker']}\n```text\n{select_paragraphs(last_output, match['marker'])}```"
            return match[0]

        return COMMAND_OR_OUTPUT_BLOCK.sub(render_match, text)


def process_page(program: Path, page: Path, should_update: bool) -> None:
    """Rewrites the output blocks of `page` if `should_update`; otherwise raises if they are out of date."""
    documented = page.read_text(encoding="utf-8")
    if should_update and not OUTPUT_MARKER.search(documented):
        return
    actual = render_page(program, documented)
    if should_update:
        page.write_text(actual, encoding="utf-8")
    elif actual != documented:
        diff = difflib.unified_diff(
            documented.splitlines(), actual.splitlines(), "documented", "actual", lineterm=""
        )
        raise PageError("\n".join(["the documented output is out of date; run ./dev docs", *diff]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--update", action="store_true", help="rewrite the output blocks")
    parser.add_argument("program", type=Path, help="the fabricast executable")
    parser.add_argument("pages", type=Path, nargs="+")
    options = parser.parse_args()
    exit_status = 0
    for page in options.pages:
        try:
            process_page(options.program.resolve(), page, options.update)
        except PageError as error:
            print(f"{page}: {error}", file=sys.stderr)
            exit_status = 1
    return exit_status


if __name__ == "__main__":
    sys.exit(main())
