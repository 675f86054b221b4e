import re
from pathlib import Path

import pytest

import palmlib as pl
from palmlib.matching import MATCHERS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "data" / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


def name(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shipped, namespace = dict(MATCHERS), {"__name__": "example"}
    try:
        for number, block in enumerate(blocks(page, "python"), start=1):
            exec(compile(block, f"{name(page)}, example {number}", "exec"), namespace)
    finally:  # one example registers a matcher
        MATCHERS.clear()
        MATCHERS.update(shipped)


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_commands_and_their_options_exist(page, palmlib_command):
    lines = "".join(blocks(page, "(?:sh|bash|console)")).replace("\\\n", " ")
    for command, arguments in re.findall(r"^(?:\$ )?palmlib ([a-z-]+)([^#\n]*)", lines, re.MULTILINE):
        code, usage = palmlib_command(command, "--help")
        assert code == 0
        assert set(re.findall(r"--[a-z-]+", arguments)) <= set(re.findall(r"--[a-z-]+", usage))


def test_the_api_page_has_every_top_level_name():
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert [name for name in pl.__all__ if f"pl.{name}" not in page] == []
