"""A census gives what the usual scorer does."""

from math import log2

import numpy as np
import pytest
import torch
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from sklearn.metrics import f1_score, jaccard_score, ndcg_score

from alframe import Pool
from alframe.metrics import get_metric


def coco_precision(said, labels):
    """(overlaps, recalls, classes), from pycocotools."""

    def listed(images, key, column):
        return [
            {"image_id": image, "bbox": [*box[:2], *box[2:] - box[:2]], "category_id": number, key: other}
            for image, one in enumerate(images)
            for box, number, other in zip(one["boxes"], one["labels"], one[column].tolist(), strict=True)
        ]

    truth = COCO()
    truth.dataset = {
        "info": {},
        "images": [{"id": image} for image in range(len(labels))],
        "categories": [{"id": number} for number in (1, 2, 3)],
        "annotations": [
            one | {"id": place, "area": 1}
            for place, one in enumerate(listed(labels, "iscrowd", "iscrowd"), 1)
        ],
    }
    truth.createIndex()
    scorer = COCOeval(truth, truth.loadRes(listed(said, "score", "scores")), "bbox")
    scorer.evaluate()
    scorer.accumulate()
    return scorer.eval["precision"][..., 0, -1]


def test_average_precision_is_pycocotools_with_crowds_ties_and_empty_boxes(annotated, census):
    said, _, labels = annotated("boxes", 60)
    crowded = next(row for row, one in enumerate(said) if len(one["labels"]) > 4)
    said[crowded] = {key: np.concatenate([column] * 70) for key, column in said[crowded].items()}
    precision = coco_precision(said, labels)
    expected = {"map": precision, "map_50": precision[0], "map_75": precision[5]}
    expected |= {"ap:dog": precision[..., 1], "ap_50:3": precision[0, :, 2]}
    for metric, part in expected.items():
        found = census("boxes", said, labels, metric, classes={1: "cat", 2: "dog", 3: "cow"})
        assert found == pytest.approx(part.mean(), abs=1e-12), metric


def test_a_weight_counts_as_that_many_copies_of_an_image(annotated):
    said, _, labels = annotated("boxes", 30)
    rng, metric = np.random.default_rng(0), get_metric("map")
    said = [one | {"scores": rng.random(len(one["scores"]))} for one in said]
    pool, copies = Pool(predictions=said, kind="boxes"), rng.integers(0, 4, 30)
    codes = pool.space.checked(labels, 30, "labels")
    found = metric.value(pool, torch.arange(30), codes, torch.from_numpy(copies * 1.0))
    expected = coco_precision(*(np.repeat(rows, copies) for rows in (said, labels))).mean()
    assert float(found) == pytest.approx(expected, abs=1e-12)


def test_a_perfect_detector_scores_one_under_any_weights():
    image = {"boxes": [[0, 0, 5, 5]], "labels": [1], "scores": [0.9]}
    pool, metric = Pool(predictions=[image] * 40, kind="boxes"), get_metric("map")
    statistics = metric.statistics(pool, torch.arange(40), pool.space.checked([image] * 40, 40, "labels"))
    weights = torch.from_numpy(np.random.default_rng(0).exponential(size=(50, 40)))
    np.testing.assert_allclose(metric.reduce(statistics, weights), 1)


def test_overlap_is_scikit_learns_on_all_pixels_that_are_not_ignored(annotated, census):
    said, _, labels = annotated("masks", 20)
    found, true = (np.concatenate(masks).ravel() for masks in (said, labels))
    pixels = true[true != 255], found[true != 255]
    expected = {"miou": jaccard_score(*pixels, average="macro"), "dice": f1_score(*pixels, average="macro")}
    expected |= {
        "iou:c": jaccard_score(*pixels, average=None)[2],
        "dice:3": f1_score(*pixels, average=None)[3],
    }
    for metric, value in expected.items():
        assert census("masks", said, labels, metric, classes=[*"abcd", "absent"]) == pytest.approx(value)


@pytest.mark.parametrize(("metric", "value"), [("wer", 4 / 6), ("cer", 10 / 17), ("exact_match", 1 / 4)])
def test_error_rates_are_of_the_whole_corpus(census, metric, value):
    # A word changed and one added; one dropped; none; one where nothing was said.
    said, labels = ["a bat sat on", "to", " go ", "um"], ["a cat sat", "to  be", "go", ""]
    assert census("text", said, labels, metric) == pytest.approx(value)


@pytest.mark.parametrize(
    ("metric", "value"), [("precision", 3 / 5), ("entity_recall", 3 / 4), ("entity_f1", 2 / 3), ("f1", 2 / 3)]
)
def test_an_entity_is_right_only_in_both_its_type_and_its_span(census, metric, value):
    said = [["B-PER", "O", "O", "I-LOC"], ["B-LOC", "B-LOC", "I-PER"], ["O"]]
    labels = [["B-PER", "I-PER", "O", "B-LOC"], ["S-LOC", "O", "B-PER"], ["O"]]
    assert census("tags", said, labels, metric) == pytest.approx(value)


def test_numbered_tags_are_named_by_the_classes(census):
    assert (
        census("tags", [[1, 2, 0, 1]], [["B-X", "I-X", "O", "O"]], "precision", classes=["O", "B-X", "I-X"])
        == 0.5
    )


def test_ndcg_has_linear_gains_as_scikit_learns(annotated, census):
    said, _, labels = annotated("ranking", 20)
    scores = np.zeros((20, 15))
    np.put_along_axis(scores, np.array(said), np.arange(12, 0, -1), axis=1)
    expected = ndcg_score([list(grades.values()) for grades in labels], scores, k=5)
    assert census("ranking", said, labels, "ndcg@5") == pytest.approx(expected)


@pytest.mark.parametrize(
    ("metric", "value"),
    [("recall@2", 1 / 3), ("mrr", 1 / 2), ("mrr@1", 0), ("ndcg@2", 2 / log2(3) / (3 + 2 / log2(3)))],
)
def test_a_query_with_nothing_relevant_scores_zero(census, metric, value):
    said, labels = [{"x": 0.5, 7: 0.5, "b": 0.1}, ["a"]], [{"7": 2, "b": 1, "c": 3, "x": -1}, {"a": 0}]
    assert census("ranking", said, labels, metric) == pytest.approx(value / 2)
