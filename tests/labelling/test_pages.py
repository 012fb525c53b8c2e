"""The labelling page, driven in headless Chromium."""

import base64
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from alframe import InputError, Pool
from alframe.labelling import Study
from alframe.labelling.handout import images

SCRIPT = "</script><script>window.broken = 1</script><img src=x onerror='window.broken = 1'>"


@pytest.fixture
def pictures():
    """A study of five images, of which row n is 10 + n pixels wide."""
    Path("data/img").mkdir(parents=True)
    for row in range(5):
        Image.new("RGB", (10 + row, 10), "teal").save(f"data/img/{row}.png")
    frame = pd.DataFrame({"id": [f"00{row}" for row in range(5)], "prediction": ["cat", "dog"] * 2 + ["cat"]})
    frame.assign(file=[f"img/{row}.png" for row in range(5)]).to_csv("data/p.csv", index=False)
    Study("study").select("data/p.csv")
    shutil.rmtree("data")
    return Study("study")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def save(page):
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as("labels.csv")
    return "labels.csv"


def widths(page, selector):
    return page.eval_on_selector_all(
        selector, "images => Promise.all(images.map(image => image.decode().then(() => image.naturalWidth)))"
    )


def test_keys_label_undo_and_skip_survive_a_reload_and_are_saved(visit, pictures):
    ids, page = pictures.pending, visit("study/to_label.html")
    assert widths(page, "#item img") == [10 + int(ids[0])]
    press(page, "1", "1", "ArrowLeft", "2", "ArrowRight", "x")
    page.reload()
    assert (page.inner_text("#id"), page.inner_text("#count")) == (ids[3], "2 of 5 labelled, 1 skipped")
    assert widths(page, "#item img") == [10 + int(ids[3])]
    page.click("#classes button[value=dog]")
    press(page, "Space", "1")
    assert pictures.record(save(page)).blank == 1
    assert pictures.labels == {ids[0]: "cat", ids[1]: "dog", ids[3]: "dog", ids[4]: "cat"}
    page.click("#revisit")
    assert page.inner_text("#id") == ids[2]
    press(page, "2")
    pictures.record(save(page))
    assert (pictures.labels[ids[2]], pictures.pending) == ("dog", [])


def test_unsaved_answers_outlast_a_top_up_and_stay_with_their_study(visit, pets):
    for folder in ("study", "other"):
        Study(folder).select("pets.csv", 3)
    press(visit("study/to_label.html"), "1", "2")
    Study("study").select(budget=6)
    assert visit("study/to_label.html").inner_text("#count") == "2 of 6 labelled"
    assert visit("other/to_label.html").inner_text("#count") == "0 of 3 labelled"


def test_markup_and_formulas_stay_text(visit):
    study, name, label = Study("study"), f'=A1,"é{SCRIPT}', f"@$x^{{$ {SCRIPT}"
    frame = pd.DataFrame({"id": [name], "prediction": ["cat"], "text": [SCRIPT], "site": [label]})
    study.select(frame, add_classes=[label])
    page = visit("study/to_label.html")
    assert (page.inner_text("#id"), page.inner_text("#item .text")) == (name, SCRIPT)
    press(page, "2")
    study.record(save(page))
    assert study.labels == {name: label}
    assert all(cell.startswith("'") for cell in pd.read_csv("labels.csv").iloc[0, :2])
    assert page.evaluate("window.broken") is None


def test_a_digit_is_its_own_key(visit):
    Study("study").select(Pool(probs=np.eye(12)), 3)
    page = visit("study/to_label.html")
    press(page, "0", "7", "b")
    Study("study").record(save(page))
    assert list(Study("study").labels.values()) == ["0", "7", "11"]


@pytest.mark.parametrize(
    ("pool", "wrong", "typed", "labels"),
    [
        (Pool(predictions=[0.5, 1.5]), "1,234", ["-2,5", "1e3"], ["-2.5", "1000.0"]),
        (
            Pool(predictions=[f"kind {n}" for n in range(50)] + ["zebra"]),
            "kind",
            ["Kind 1", "z"],
            ["kind 1", "zebra"],
        ),
    ],
    ids=["quantities", "many classes"],
)
def test_other_labels_are_typed(visit, pool, wrong, typed, labels):
    Study("study").select(pool, 2)
    page = visit("study/to_label.html")
    page.keyboard.type(f"{wrong}\n")
    assert page.inner_text("#fault")
    press(page, *["Backspace"] * len(wrong))
    page.keyboard.type("".join(f"{text}\n" for text in typed))
    Study("study").record(save(page))
    assert list(Study("study").labels.values()) == labels


def copied_images():
    tasks = json.loads(Path("study/label_studio_tasks.json").read_text())
    return {
        task["data"]["sample_id"]: Image.open(io.BytesIO(base64.b64decode(uri.partition(",")[2])))
        for task in tasks
        if (uri := task["data"]["image"]).startswith("data:")
    }


def test_images_are_found_later_scaled_down_and_never_anything_else(alframe):
    Path("scans").mkdir()
    Image.fromarray(np.tile(np.linspace(0, 4000, 2560).astype(np.uint16), (100, 1))).save("scans/deep.tif")
    Path("scans/notes.png").write_text("not an image")
    Path("p.csv").write_text("id,prediction\ndeep.tif,a\nnotes.png,b\n")
    assert "2 images cannot be shown" in alframe("select p.csv --study study")
    assert "'notes.png': not a readable image" in alframe("select --study study --images scans")
    ((name, image),) = copied_images().items()
    assert (name, image.size) == ("deep.tif", (1280, 50))
    assert np.asarray(image).mean() == pytest.approx(127, abs=2)


def test_more_images_than_a_page_can_hold_are_refused(monkeypatch):
    monkeypatch.setattr(images, "MAX_IMAGE_BYTES", 50)
    Image.new("L", (8, 8)).save("a.png")
    with pytest.raises(InputError, match="ask for fewer at a time"):
        Study("study").select(pd.DataFrame({"id": ["a"], "prediction": ["cat"], "image": ["a.png"]}))
