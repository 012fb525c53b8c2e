"""The page's main path in a stock Firefox, which speaks WebDriver BiDi with no driver between."""

import itertools
import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from PIL import Image

from alframe.labelling import Study

KEYS = {"←": "\ue012", "→": "\ue014", "\n": "\ue007", "␛": "\ue00c"}  # WebDriver's codes


class Firefox:
    def __init__(self, socket):
        self._socket, self._numbers = socket, itertools.count()
        self._send("session.new", capabilities={})
        self._context = self._send("browsingContext.create", type="tab")["context"]

    def open(self, path):
        address = Path(path).resolve().as_uri()
        self._send("browsingContext.navigate", context=self._context, url=address, wait="complete")
        self.value("(performance.now = () => -3.6e6)()")  # each row has then been in view for an hour

    def value(self, expression):
        found = self._send(
            "script.evaluate", expression=expression, target={"context": self._context}, awaitPromise=True
        )
        return found["result"]["value"]

    def text(self, selector):
        return self.value(f"document.querySelector({selector!r}).innerText")

    def type(self, keys):
        self._act(
            "key",
            [{"type": way, "value": KEYS.get(key, key)} for key in keys for way in ("keyDown", "keyUp")],
        )

    def click(self, selector, times=1):
        box = json.loads(
            self.value(f"JSON.stringify(document.querySelector({selector!r}).getBoundingClientRect())")
        )
        move = {"type": "pointerMove", "x": int(box["x"] + 9), "y": int(box["y"] + 9)}
        self._act(
            "pointer", [move, *[{"type": way, "button": 0} for way in ("pointerDown", "pointerUp")] * times]
        )

    def _act(self, kind, actions):
        source = {"type": kind, "id": kind, "actions": actions}
        self._send("input.performActions", context=self._context, actions=[source])

    def _send(self, method, **params):
        self._socket.send(json.dumps({"id": next(self._numbers), "method": method, "params": params}))
        reply = json.loads(self._socket.recv(timeout=60))
        assert reply["type"] == "success", reply
        return reply["result"]


@pytest.fixture
def firefox(tmp_path):
    lacking = pytest.fail if os.environ.get("CI") else pytest.skip
    program = shutil.which("firefox-esr") or shutil.which("firefox") or lacking("needs Firefox on PATH")
    try:
        from websockets.sync.client import connect
    except ImportError:
        lacking("needs websockets")
    (profile := tmp_path / "profile").mkdir()
    preferences = {
        "browser.download.folderList": 2,
        "browser.download.dir": str(tmp_path),
        "browser.download.alwaysOpenPanel": False,
        "dom.ipc.processPrelaunch.enabled": False,
    }
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in preferences.items())
    (profile / "user.js").write_text("".join(lines))
    command = [
        program,
        "--headless",
        "--offline",
        "--no-remote",
        "--profile",
        profile,
        "--remote-debugging-port=0",
    ]
    environment = os.environ | {"HOME": str(profile)}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        try:
            address = next(found[0] for line in process.stderr if (found := re.search(r"ws://\S+", line)))
            with connect(f"{address}/session", proxy=None) as socket:
                yield Firefox(socket)
        finally:
            process.kill()


def downloaded():
    for _ in range(300):
        if done := [path for path in Path().glob("study-*-labels.csv") if path.stat().st_size]:
            return done[0]
        time.sleep(0.1)
    pytest.fail("nothing was saved")


def test_rows_are_labelled_corrected_kept_over_a_top_up_and_saved(firefox, pets):
    Image.new("L", (12, 8)).save("a.png")
    study = Study("study")
    study.select(pets.frame.assign(image="a.png"), 4, instructions="Name the pet.")
    firefox.open("study/to_label.html")
    assert firefox.text("#instructions") == "Name the pet."
    assert firefox.value("(image => image.decode().then(() => image.naturalWidth))(document.images[0])") == 12
    firefox.type("␛11←2→")
    firefox.click("#classes [value=dog]", times=2)
    assert firefox.text("#count") == "3 of 4 labelled, 1 skipped"

    ids = study.select(budget=5).pending
    firefox.open("study/to_label.html")
    firefox.click("#review")
    firefox.type("␛")
    assert firefox.value("document.activeElement.id") == "main"
    firefox.type("?dark\n1")
    firefox.click("#save")
    progress = study.record(downloaded()).progress
    assert study.labels == {ids[0]: "bird", ids[1]: "cat", ids[3]: "dog", ids[4]: "bird"}
    assert (progress.skipped[0].id, progress.unsure[0].note) == (ids[2], "dark")

    Study("rated").select(pets.frame[["id", "text"]], 2, bounds=(1, 5))
    firefox.open("rated/to_label.html")
    firefox.type("3,75")
    assert (firefox.text("#count"), firefox.text("#status")) == ("0 of 2 labelled", "3.75 not entered")
