"""Runs clang-tidy on every C++ file of a build: tidy.py BUILD JOBS

Nearly all of its time goes into the system's headers, so files with the same options are checked
as one unit. A unit that does not compile, as when two files share a private name, is halved.
"""

import json
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
UNIT_SIZE = 16
OURS = r"/(runtime|media|inspect|compiler|cli|gst|tests)/([a-z_/0-9]+)\.(h|cpp)$"
# The options that name a file's outputs, and GCC's precompiled headers.
NOT_FOR_CLANG = r"^(ccache )?\S+| -(MQ|MF|o|c|include) \S+| -(MD|Werror|fpch-preprocess)\b"

Unit = tuple[list[Path], str]


def list_units(build: Path) -> list[Unit]:
    by_options: dict[str, list[Path]] = defaultdict(list)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        path = (build / entry["file"]).resolve()
        if path.suffix == ".cpp":
            by_options[re.sub(NOT_FOR_CLANG, "", entry["command"])].append(path)
    return [
        (paths[first : first + UNIT_SIZE], options)
        for options, paths in by_options.items()
        for first in range(0, len(paths), UNIT_SIZE)
    ]


def check(build: Path, paths: list[Path], options: str) -> str:
    """Returns the findings."""
    with tempfile.NamedTemporaryFile("w", suffix=".cpp", dir=build) as unit:
        unit.writelines(f'#include "{path}"\n' for path in paths)
        unit.flush()
        command = ["clang-tidy-19", "--quiet", f"--config-file={ROOT}/.clang-tidy"]
        command += [f"--header-filter={OURS}", unit.name, "--", *shlex.split(options)]
        done = subprocess.run(command, cwd=build, capture_output=True, text=True)
    if "clang-diagnostic-error" in done.stdout and (half := len(paths) // 2):
        return check(build, paths[:half], options) + check(build, paths[half:], options)
    return done.stdout or done.stderr if done.returncode else ""


def main(build: Path, jobs: int) -> int:
    with ThreadPoolExecutor(jobs) as executor:
        findings = "".join(executor.map(lambda unit: check(build, *unit), list_units(build)))
    print(findings, end="")
    return 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), int(sys.argv[2])))
