import re
import runpy
import subprocess
from pathlib import Path

import pytest

from sgxbench.definitions import load_catalogue

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
FOLDERS = ".github ansible benchmarks cmake collector dashboard docker docs examples suites tests"
FILES = [
    path
    for path in [*ROOT.glob("*"), *(p for f in FOLDERS.split() for p in (ROOT / f).rglob("*"))]
    if path.is_file() and "__pycache__" not in path.parts
]
PAGES = sorted(path for path in FILES if path.suffix == ".md")


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def leads_somewhere(target, anchor):
    if not anchor or not target.exists():
        return target.exists()
    headings = re.findall(r"^#+ (.*)", prose_of(target), re.MULTILINE)
    return anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_generated_pages_are_current():
    pages = runpy.run_path(str(DOCS / "generate.py"))["pages"]()
    stale = [path.name for path, text in pages.items() if path.read_text("utf-8") != text]
    assert pages
    assert not stale, "run `make reference`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_files_and_headings(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page))
    assert [(p, a) for p, a in links if not leads_somewhere(page.parent / (p or page), a)] == []


def test_pages_that_code_and_messages_name_exist():
    named = {
        (str(path.relative_to(ROOT)), page, anchor)
        for path in FILES
        if path.suffix not in (".db", ".png")
        for page, anchor in re.findall(
            r"(?<![\w/-])(docs/[\w/-]+\.md)(?:#([\w-]+))?", path.read_text("utf-8", "replace")
        )
    }
    assert len(named) > 20
    assert [each for each in named if not leads_somewhere(ROOT / each[1], each[2])] == []


def test_the_guides_suite_loads_and_compiles(tmp_path):
    guide = (DOCS / "architecture.md").read_text()
    files = re.findall(r"^`suites/(sum/\S+)`.*?```\w+\n(.*?)```", guide, re.MULTILINE | re.DOTALL)
    (tmp_path / "sum").mkdir()
    for name, text in files:
        (tmp_path / name).write_text(text)
    assert list(load_catalogue(tmp_path).figures) == ["sum-size"]
    compiler = ["c++", "-std=c++20", "-fsyntax-only", "-I", DOCS.parent / "suites"]
    subprocess.run([*compiler, tmp_path / "sum/sum.cpp"], check=True)
