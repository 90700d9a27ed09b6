import doctest
import re
import runpy
import shlex
from pathlib import Path

import click
import pytest

from sortal.cli.main import sortal as commands

ROOT = Path(__file__).parents[2]
GUIDE = ROOT / "docs/guide"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def named(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", sorted(set(GUIDE.glob("*.md")) - {GUIDE / "README.md"}), ids=named)
def test_the_guide_s_examples_print_what_it_says(page):
    failed, attempted = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    assert attempted > 0
    assert failed == 0


def test_the_script_draws_each_figure_of_the_guide(tmp_path):
    runpy.run_path(str(GUIDE / "draw.py"))["main"](tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {path.name for path in GUIDE.glob("*.svg")}


@pytest.mark.parametrize("page", PAGES, ids=named)
def test_links_lead_to_a_file_and_a_heading(page):
    for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert heading in {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=named)
def test_commands_use_only_flags_that_exist(page):
    for line in re.findall(r"^(?:\$ )?sortal (\w.*)", page.read_text(encoding="utf-8"), re.MULTILINE):
        name, *words = shlex.split(line, comments=True)
        command = commands.get_command(click.Context(commands), name)
        flags = {flag for parameter in command.params for flag in (*parameter.opts, *parameter.secondary_opts)}
        assert {word for word in words if re.match(r"--?[a-z]", word)} <= flags, line
