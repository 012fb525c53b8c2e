"""The manual's examples run, and its links lead somewhere."""

import re
import runpy
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
EXAMPLES = {
    name: re.findall(r"^```python\n(.*?)^```", page.read_text(), re.M | re.S) for name, page in PAGES.items()
}


@pytest.mark.parametrize("name", [name for name, blocks in EXAMPLES.items() if blocks])
def test_a_pages_examples_run_in_order(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    namespace = {"__name__": "example"}
    for block in EXAMPLES[name]:
        if file := re.match(r"# file: (\S+)", block):
            Path(file[1]).write_text(block)
        else:
            exec(compile(block, name, "exec"), namespace)


@pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_every_image_is_on_a_page():
    text = "".join(page.read_text() for page in PAGES.values())
    assert [path.name for path in (ROOT / "docs/images").iterdir() if f"images/{path.name}" not in text] == []


def test_every_script_that_a_page_names_exists():
    text = "".join(page.read_text() for page in PAGES.values())
    named = {*re.findall(r"(?:scripts/|`(?=bench_))(\w+\.py)", text)}
    assert named
    assert named <= {path.name for path in (ROOT / "scripts").iterdir()}


def test_the_reference_says_what_the_docstrings_do():
    written = runpy.run_path(str(ROOT / "scripts/write_reference.py"))["reference"]()
    assert PAGES["reference.md"].read_text("utf-8") == written, "run scripts/write_reference.py"


def test_the_cnn_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["evaluate_cnn.py"])
    runpy.run_path(str(ROOT / "scripts/evaluate_cnn.py"), run_name="__main__")
    assert "95% interval" in capsys.readouterr().out
    assert (tmp_path / "cnn.png").exists()
