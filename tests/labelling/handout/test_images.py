"""The copies of images that a study hands out."""

import base64
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import ExifTags, Image, PngImagePlugin

from alframe import InputError
from alframe.labelling import Study
from alframe.labelling.handout import images
from alframe.labelling.store import open_store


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


def shaded(folder, shade, count=6):
    """Images of one shade, and predictions beside their folder."""
    Path(folder).mkdir(parents=True)
    for row in range(count):
        Image.new("L", (4, 4), shade).save(f"{folder}/{row}.png")
    frame = pd.DataFrame({"id": range(6), "image": [f"{row}.png" for row in range(6)], "prediction": "cat"})
    frame.to_csv(Path(folder).parent / "p.csv", index=False)


def shades():
    return [image.getpixel((0, 0)) for image in copied_images().values()]


@pytest.mark.parametrize("side", [20, 600], ids=["small", "large"])
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "gif", "tif"])
def test_an_image_is_turned_upright_and_loses_its_metadata(suffix, side):
    exif, text = Image.Exif(), PngImagePlugin.PngInfo()
    exif.update({ExifTags.Base.Artist: "private", ExifTags.Base.Orientation: 6})
    text.add_text("Author", "private")
    noise = np.random.default_rng(0).integers(0, 256, (side, 2 * side, 3), dtype=np.uint8)
    more = {"comment": b"private", "xmp": b"private", "icc_profile": b"private", "pnginfo": text}
    Image.fromarray(noise).save(f"a.{suffix}", exif=exif, **more)
    with Path(f"a.{suffix}").open("ab") as file:
        file.write(b"private")
    Study("study").select(pd.DataFrame({"id": ["a"], "prediction": "cat", "image": f"a.{suffix}"}))
    image = copied_images()["a"]
    assert b"private" not in image.fp.getvalue()
    assert image.size == ((2 * side, side) if suffix == "gif" else (side, 2 * side))


def test_a_small_png_keeps_its_pixels_and_a_gif_its_frames():
    pixels = np.random.default_rng(0).integers(0, 256, (8, 8, 4), dtype=np.uint8)
    Image.fromarray(pixels).save("a.png")
    frames = [Image.new("RGB", (4, 4), colour) for colour in ("red", "blue", "lime")]
    frames[0].save("b.gif", save_all=True, append_images=frames[1:], duration=70, comment=b"private")
    Study("study").select(pd.DataFrame({"id": ["a", "b"], "prediction": "cat", "image": ["a.png", "b.gif"]}))
    still, moving = (copied_images()[name] for name in "ab")
    assert b"private" not in moving.fp.getvalue()
    assert np.array_equal(still, pixels)
    assert (moving.n_frames, moving.info["duration"]) == (3, 70)


@pytest.mark.parametrize("cell", ["../secret.png", "img/../../secret.png", "{here}/secret.png", "link.png"])
def test_a_cell_that_leads_out_of_the_images_folder_is_refused(alframe, cell):
    shaded("data/img", 0)
    Image.new("L", (4, 4)).save("secret.png")
    Path("data/link.png").symlink_to("../secret.png")
    Path("data/p.csv").write_text(
        f"id,prediction,image\n0,cat,img/0.png\n1,cat,{cell.format(here=Path.cwd())}\n"
    )
    assert "outside the images' folder" in alframe.refuses("select data/p.csv --study study")
    assert "no study" in alframe.refuses("estimate study")


def test_a_corrected_folder_replaces_the_images_unless_some_are_labelled(alframe):
    shaded("train", 0), shaded("test", 255), shaded("empty", 0, count=0)
    alframe("select p.csv --study study --budget 4 --images train")
    assert "has none of this study's images" in alframe.refuses("select --study study --images empty")
    assert "Replaced 4 images" in alframe("select --study study --images test")
    Study("study").record({Study("study").pending[0]: "cat"})
    assert "not the image that was labelled" in alframe.refuses("select --study study --images train")
    alframe("select --study study --budget 6")
    assert shades() == [255] * 5


@pytest.mark.parametrize(
    ("fate", "expected"), [("stays", [0] * 6), ("moves too", [0] * 6), ("is gone", [0] * 2)]
)
def test_a_moved_study_never_takes_the_images_of_its_new_neighbour(alframe, fate, expected):
    shaded("old/img", 0), shaded("img", 255)
    alframe("select old/p.csv --study old/study --budget 2 --images old/img")
    shutil.move("old/study", "study")
    if fate == "moves too":  # and other images take their place
        shutil.move("img", "others"), shutil.move("old/img", "img"), shutil.move("others", "old/img")
    elif fate == "is gone":
        shutil.rmtree("old")
    assert ("--images" in alframe("select --study study --budget 6")) == (fate == "is gone")
    assert shades() == expected


def test_nothing_handed_out_tells_the_sides_of_a_pair_of_images(snapshot):
    shaded("ours", 0), shaded("rival", 255)
    frame = pd.DataFrame({name: [f"{name}/{row}.png" for row in range(6)] for name in ("ours", "rival")})
    Path("ours/0.png").unlink()
    Study("study").select(frame, pair=["ours", "rival"])
    with open_store(Path("study")) as store:
        secret = store.settings().sides_key.encode()
    for name, content in snapshot().items():
        assert name == "study.sqlite" or not any(word in content for word in (b"ours/", b"rival", secret)), (
            name
        )


def test_images_of_every_mode_are_copied_and_a_cut_one_is_named():
    kinds = ["1.png", "P.png", "LA.png", "I;16.png", "L.jpg", "CMYK.jpg", "RGBA.webp", "P.gif", "P.bmp"]
    for name in kinds:
        Image.new(Path(name).stem, (5, 3)).save(name)
    Image.effect_noise((40, 40), 50).save("cut.png")
    Path("cut.png").write_bytes(Path("cut.png").read_bytes()[:200])
    names = [*kinds, "cut.png"]
    (note,) = Study("study").select(pd.DataFrame({"id": names, "prediction": "cat", "image": names})).notes
    assert "1 image cannot be shown, such as 'cut.png'" in note
    assert {name: image.size for name, image in copied_images().items()} == dict.fromkeys(kinds, (5, 3))
