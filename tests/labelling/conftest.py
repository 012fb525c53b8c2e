import csv
import json
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from alframe.cli import main

CLASSES = ["bird", "cat", "dog"]
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
PATIENT = "performance.now = () => -3.6e6"  # each row has then been in view for an hour
PACED = """let clock = 0;
performance.now = () => clock;
Object.defineProperty(Event.prototype, "timeStamp", { get() { return (this.at ??= clock); } });
for (const type of ["keydown", "mousedown"]) addEventListener(type, () => (clock += %d), true);"""


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Commands:
    """The command line, run in this process."""

    def __init__(self, capsys):
        self.capsys = capsys

    def __call__(self, line):
        status, printed = main(line.split()), self.capsys.readouterr()
        assert status == 0, printed.err
        return printed.out + printed.err

    def json(self, line):
        assert main([*line.split(), "--json"]) == 0
        return json.loads(self.capsys.readouterr().out)

    def refuses(self, line):
        status, printed = main(line.split()), self.capsys.readouterr()
        assert status == 2
        assert printed.err.count("\n") == 1
        return printed.err


@pytest.fixture
def alframe(capsys):
    return Commands(capsys)


@pytest.fixture
def sheet():
    """Reads a study's sheet as a list of dicts."""

    def read(study="study"):
        with Path(study, "to_label.csv").open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    return read


@pytest.fixture
def pets(classifier, sheet):
    """pets.csv, a classifier's predictions on 600 rows, and a labeller who knows the truth."""
    probs, labels = (np.asarray(part) for part in classifier(600, 3, 0))
    ids = [f"pet-{row}" for row in range(len(probs))]
    frame = pd.DataFrame(probs.astype(float), columns=[f"prob_{name}" for name in CLASSES])
    frame.insert(0, "id", ids)
    frame["text"] = [f"story {row}" for row in range(len(probs))]
    frame["site"] = np.where(np.arange(len(probs)) % 30, "town", "farm")
    frame.to_csv("pets.csv", index=False)
    truth = {name: CLASSES[label] for name, label in zip(ids, labels, strict=True)}

    def answer(part=slice(None), path="labels.csv", study="study"):
        chosen = [row["id"] for row in sheet(study)][part]
        Path(path).write_text("id,label\n" + "".join(f"{name},{truth[name]}\n" for name in chosen))
        return chosen

    return SimpleNamespace(probs=probs.astype(float), labels=labels, frame=frame, truth=truth, answer=answer)


@pytest.fixture
def snapshot():
    """Every file of a folder, with its content."""
    return lambda folder="study": {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.fixture(scope="module")
def browser():
    lacking = pytest.fail if os.environ.get("CI") else pytest.skip
    chromium = (
        shutil.which("chromium") or shutil.which("chromium-browser") or lacking("needs chromium on PATH")
    )
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        lacking("needs playwright")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a copy of a page, alone in a folder. It must raise no error, and ask for no other file.

    With a `gap`, the page takes that many milliseconds to lie between keys and clicks, whatever the load.
    """
    context, trouble = browser.new_context(offline=True), []

    def open_page(path, folder="alone", gap=None):
        Path(folder).mkdir(exist_ok=True)
        address = Path(shutil.copy(path, f"{folder}/page.html")).resolve().as_uri()
        page = context.new_page()
        page.add_init_script(PATIENT if gap is None else PACED % gap)
        page.on("pageerror", trouble.append)
        page.on("request", lambda asked: asked.url == address or trouble.append(asked.url))
        page.goto(address)
        return page

    yield open_page
    context.close()
    assert not trouble


@pytest.fixture
def save():
    """Presses a page's Save, and gives the name of the file."""

    def download(page):
        with page.expect_download() as started:
            page.click("#save")
        started.value.save_as(started.value.suggested_filename)
        return started.value.suggested_filename

    return download
