"""The copies of images that a study hands out."""

import base64
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from alframe import InputError
from alframe.labelling import Study
from alframe.labelling.handout import images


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
