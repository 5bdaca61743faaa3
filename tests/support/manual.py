"""The commands of the README and docs/."""

import re
import shlex
import sys
from collections import defaultdict

from command import ROOT

PAGES = ["README.md", *sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("docs/*.md"))]
# Inside a text, these start a command. Other code there is a name or an option.
PROGRAMS = (
    r"(?:npu|meson|pip|gst-launch-1\.0|gst-inspect-1\.0|pipelines/demo|debian/make-packages) "
)
PIECES = re.compile(
    rf"^```(?P<language>\w+)\n(?P<fenced>.*?)^```|^#+ (?P<heading>[^\n]*)"
    rf"|(?<=\n\n)(?P<block>(?:    [^\n]*\n)+)|`(?P<span>{PROGRAMS}[^`]*)`",
    re.MULTILINE | re.DOTALL,
)


def as_command(span):
    """A subcommand that is only named must exist, with any options that are named with it."""
    program, name, *rest = span.split()
    if program != "npu" or name == "doctor" or any(not word.startswith("-") for word in rest[:1]):
        return span
    checks = [f'grep -e {word} <<<"$help"' for word in rest if word.startswith("-")]
    return " && ".join([f"help=$(npu {name} --help)", *checks])


def read_sections(page):
    """By heading, a list of shell commands, and the text of any fenced blocks by language."""
    commands, blocks, heading = defaultdict(list), {}, ""
    for piece in PIECES.finditer((ROOT / page).read_text()):
        heading = piece["heading"] or heading
        if piece["block"]:
            commands[heading] += [
                line.strip() for line in piece["block"].replace("\\\n", "").splitlines()
            ]
        elif piece["span"]:
            commands[heading].append(as_command(piece["span"]))
        elif piece["language"] == "python":
            commands[heading].append(shlex.join([sys.executable, "-c", piece["fenced"]]))
        elif piece["language"]:
            blocks[piece["language"]] = piece["fenced"]
    return commands, blocks
