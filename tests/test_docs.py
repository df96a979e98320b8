"""The manual's examples run, and its links lead somewhere."""

import doctest
import re
import shlex

import pytest

import decima8
from tests.support import ROOT, cli

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def commands(page):
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)
    return [line for block in blocks for line in block.splitlines() if line.startswith("decima8 ")]


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.usefixtures("workspace")
@pytest.mark.parametrize("page", [*filter(commands, PAGES)], ids=lambda page: page.name)
def test_commands(page):
    for command in commands(page):
        done = cli(*shlex.split(command)[1:])
        assert done.returncode == 0, f"{command}: {done.stdout[-500:]} {done.stderr}"


def test_the_text_form_in_the_manual_compiles():
    (text,) = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/personalities.md").read_text(), re.DOTALL)
    assert decima8.bake_from_text(text).pattern.tolist() == [0, 1]


def test_every_command_is_in_the_manual():
    listed = re.findall(r"(?m)^  ([a-z-]+)  ", cli("--help").stdout.partition("Commands:")[2])
    assert len(listed) > 20
    assert [name for name in listed if f"`{name}`" not in (ROOT / "docs/commands.md").read_text()] == []


@pytest.mark.usefixtures("workspace")
@pytest.mark.parametrize("page", [page for page in PAGES if ">>>" in page.read_text()], ids=lambda page: page.name)
def test_python(page):
    failed, attempted = doctest.testfile(str(page), module_relative=False)
    assert attempted > failed == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        text = (page.parent / (target or page.name)).read_text(errors="replace")
        headings = [
            re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", text)
        ]
        assert not anchor or anchor in headings, f"{target}#{anchor}"
