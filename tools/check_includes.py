#!/usr/bin/env python3
"""usage: check_includes.py BUILD

Compiles every C++ file on its own, as a unity build hides a missing include. BUILD is a configured clang
build.

Most of the time would go into a few large headers, so those are precompiled. A file gets only the ones that
it includes anyway, so no missing include is hidden.
"""

import functools
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INCLUDE_DIRECTORIES = [ROOT / "src", ROOT / "include", ROOT / "tests"]
LARGE_HEADERS = [
    "format",
    "gmock/gmock.h",
    "nlohmann/json.hpp",
    "base/strings.hpp",
    "scenario/param.hpp",
    "scenario/scenario.hpp",
    "engine/core/engine.hpp",
    "sim/simulation.hpp",
]
MIN_FILES_PER_PRECOMPILED_HEADER = 3


@functools.cache
def find_includes(path: Path) -> frozenset[str]:
    """Returns the headers that `path` includes, directly or through the project's own headers."""
    names = set(re.findall(r'^#include [<"](.+?)[>"]', path.read_text(), re.MULTILINE))
    headers = [directory / name for name in names for directory in INCLUDE_DIRECTORIES]
    return frozenset(names.union(*(find_includes(header) for header in headers if header.is_file())))


def get_compiler_command(build_directory: Path) -> list[str]:
    """Returns the compiler with the include paths and macros of all the build's targets."""
    entries = json.loads((build_directory / "compile_commands.json").read_text())
    commands = [shlex.split(entry["command"].replace("-isystem ", "-isystem")) for entry in entries]
    prefixes = ("-D", "-I", "-isystem", "-std=", "--gcc-install-dir=", "--embed-dir=")
    flags = dict.fromkeys(flag for command in commands for flag in command if flag.startswith(prefixes))
    return [commands[0][0], "-w", *flags]


def check_files(compiler: list[str], headers: tuple[str, ...], sources: list[Path]) -> bool:
    """Returns whether all of `sources`, each of which includes all of `headers`, compile."""
    with tempfile.TemporaryDirectory() as directory:
        command = [*compiler, "-fsyntax-only"]
        if headers and len(sources) >= MIN_FILES_PER_PRECOMPILED_HEADER:
            prefix = Path(directory, "prefix.hpp")
            prefix.write_text("".join(f"#include <{header}>\n" for header in headers))
            output = f"{prefix}.pch"
            subprocess.run([*compiler, "-fpch-instantiate-templates", prefix, "-o", output], check=True)
            command += ["-include-pch", output]
        return sum(subprocess.run([*command, source]).returncode != 0 for source in sources) == 0


def main() -> int:
    compiler = get_compiler_command(Path(sys.argv[1]))
    groups: dict[tuple[str, ...], list[Path]] = defaultdict(list)
    for directory in ("src", "tests", "benchmarks"):
        for source in sorted((ROOT / directory).rglob("*.cpp")):
            if "packages" not in source.relative_to(ROOT).parts:
                groups[tuple(name for name in LARGE_HEADERS if name in find_includes(source))].append(source)
    largest_first = sorted(groups.items(), key=lambda group: -len(group[1]))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda group: check_files(compiler, *group), largest_first))
    print(f"compiled {sum(map(len, groups.values()))} files one by one")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
