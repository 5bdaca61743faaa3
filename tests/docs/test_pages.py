"""Every command of the manual runs, as it is written."""

import re
import shlex
import shutil

import pytest

from command import ROOT
from manual import PAGES, read_sections

COMMANDS = {
    page: [each for section in read_sections(page)[0].values() for each in section]
    for page in PAGES
    # These have tests of their own.
    if page not in ("docs/door-counter.md", "docs/install.md", "docs/tutorial.md")
}


@pytest.mark.full
@pytest.mark.usefixtures("installed")
@pytest.mark.parametrize("page", [page for page in COMMANDS if COMMANDS[page]])
def test_a_pages_commands(page, checkout, user_files, video, shell, monkeypatch):
    shutil.copy(video, checkout / "build")
    shell(f"cp -a --remove-destination {user_files}/. .", checkout)
    # Without a screen, autovideosink tries DirectFB, which crashes in any pipeline.
    monkeypatch.setenv("GST_PLUGIN_FEATURE_RANK", "dfbvideosink:NONE")
    for command in COMMANDS[page]:
        if not command.startswith("tests/run "):
            shell(
                f"meson devenv -C build -w . bash -eo pipefail -c {shlex.quote(command)}", checkout
            )


@pytest.mark.parametrize(
    "page", [*PAGES, "CONTRIBUTING.md", "pipelines/README.md", "tests/README.md"]
)
def test_a_pages_links_and_paths(page):
    text = (ROOT / page).read_text()
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            words = [re.sub(r"[^\w -]", "", heading.lower()) for heading in headings]
            assert anchor in [each.replace(" ", "-") for each in words]
    tops = "cli|compiler|debian|docs|gst|include|inspect|media|pipelines|runtime|tests"
    for path in re.findall(rf"`((?:{tops})/[a-z_/.0-9-]*)`", text):
        assert (ROOT / path).exists()
