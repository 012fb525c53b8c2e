"""From a torch model to a test set of structured labels."""

import numpy as np
import pytest
import torch
from PIL import Image
from sklearn.metrics import jaccard_score
from torch import nn
from torch.utils.data import DataLoader

from alframe import HerdedSet, InputError, Pool, evaluate, herd


class Segmenter(nn.Conv2d):
    def __init__(self):
        super().__init__(5, 5, 1, bias=False)
        self.weight.data, self.rows = torch.eye(5)[..., None, None], 0

    def forward(self, images):
        self.rows += len(images)
        return {"aux": -images, "out": super().forward(images)}


def images(count, side, channels=5):
    generator = torch.Generator().manual_seed(0)
    return [torch.rand(channels, side + row % 2, side, generator=generator) for row in range(count)]


@pytest.fixture(scope="module")
def detector():
    from torchvision.models.detection import FasterRCNN
    from torchvision.models.detection.anchor_utils import AnchorGenerator

    with torch.random.fork_rng():
        torch.manual_seed(0)
        options = {"min_size": 32, "max_size": 40, "rpn_post_nms_top_n_test": 5}
        return FasterRCNN(nn.Conv2d(3, 2, 4, 4), 3, rpn_anchor_generator=AnchorGenerator(((16,),)), **options)


@pytest.mark.parametrize("form", ["images", "items", "batches", "loader"])
def test_a_torchvision_detector_runs_on_images_of_unequal_size(detector, form):
    inputs = images(4, 32, 3)
    with torch.no_grad():
        batches = [[image] for image in inputs] if form == "items" else [inputs[:2], inputs[2:]]
        expected = [one for batch in batches for one in detector.eval()(batch)]
    items = [
        (image, {key: one[key] for key in ("boxes", "labels")})
        for image, one in zip(inputs, expected, strict=True)
    ]
    loader = DataLoader(items, 2, shuffle=True, collate_fn=lambda batch: tuple(zip(*batch, strict=True)))
    data = {"images": inputs, "loader": loader}.get(form, items)
    pool = Pool.from_model(detector.train(), data, kind="boxes", batch_size=None if form == "items" else 2)
    for found, one in zip(pool.predictions, expected, strict=True):
        np.testing.assert_allclose(found.boxes, one["boxes"], atol=1e-3)
    assert (
        herd(data, 3, model=detector, kind="boxes")
        .with_labels([one for _, one in items])
        .score(detector)
        .value
        == 1
    )


def test_large_masks_are_made_again_only_for_the_chosen_rows():
    model, inputs = Segmenter(), images(12, 256)
    pool = Pool.from_model(model, inputs, kind="masks")
    assert all(mask.packed is None for mask in pool.predictions)
    found = evaluate(pool, lambda rows: [inputs[row].argmax(0) for row in rows], 3)
    assert found.value == pytest.approx(1) and model.rows == 12 + 3


def test_a_model_that_changed_since_is_refused():
    model, inputs = Segmenter(), images(4, 256)
    pool = Pool.from_model(model, inputs, kind="masks")
    model.weight.data.neg_()
    with pytest.raises(InputError, match="other masks"):
        evaluate(pool, lambda rows: [inputs[row].argmax(0) for row in rows], 2)


def test_a_test_set_reads_its_masks_from_the_data():
    inputs = images(10, 6)
    data = [(image, Image.fromarray(image[:4].argmax(0).byte().numpy())) for image in inputs]
    true, said = (torch.cat([image[:end].argmax(0) for image in inputs]).flatten() for end in (4, 5))
    found = herd(data, 10, model=Segmenter(), kind="masks").score(Segmenter())
    assert found.value == pytest.approx(jaccard_score(true, said, average="macro"))


def test_any_function_runs_through_forward():
    def forward(model, batch):
        return [model(words) for words in batch]

    sentences = [["Ann", "runs"], ["to", "Rome", "now"]]
    pool = Pool.from_model(
        lambda words: ["B-X" if word.istitle() else "O" for word in words],
        sentences,
        kind="tags",
        forward=forward,
    )
    assert pool.predictions.tolist() == [("B-X", "O"), ("O", "B-X", "O")]
    with pytest.raises(InputError, match="2 outputs for a batch of 1"):
        Pool.from_model(str.upper, ["a", "b"], kind="text", forward=lambda model, batch: ["A", "B"])


@pytest.mark.parametrize("kind", ["boxes", "masks", "text", "tags", "ranking"])
def test_a_saved_test_set_keeps_its_labels_with_no_pickle(annotated, tmp_path, kind):
    good, bad, labels = annotated(kind, 60)
    pools = {name: Pool(predictions=said, kind=kind) for name, said in (("good", good), ("bad", bad))}
    test = herd(pools["good"], 30).with_labels(labels)
    test.save(path := tmp_path / "test.npz")
    with np.load(path, allow_pickle=False) as archive:
        assert all(archive[name].dtype != object for name in archive)
    loaded, own = HerdedSet.load(path), Pool(predictions=[bad[row] for row in test.indices], kind=kind)
    rows = test.indices.tolist()
    plain = evaluate(own, lambda at: [labels[rows[place]] for place in at], 30).value
    assert loaded.score(own).value == pytest.approx(plain)
    # Detections of one score go by their rows' order, as in pycocotools.
    assert loaded.score(pools["bad"]).value == pytest.approx(plain, abs=0.005 if kind == "boxes" else 1e-9)
    assert loaded.compare(pools)["good", "bad"].value == test.compare(pools)["good", "bad"].value
