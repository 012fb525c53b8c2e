"""Object detection. Average precision is COCO's, over all areas and 100 detections a class in an image."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import torch
from pycocotools.mask import iou
from scipy import sparse
from torch import Tensor

from alframe.data import Pool
from alframe.data.kind import Kind
from alframe.data.sample import Labels, take
from alframe.errors import InputError
from alframe.metrics.base import Metric
from alframe.tensors import as_array

IOU_THRESHOLDS, RECALL_THRESHOLDS = np.linspace(0.5, 0.95, 10), np.linspace(0, 1, 101)
MAX_DETECTIONS = 100
BY_SUFFIX = {"": slice(None), "_50": slice(0, 1), "_75": slice(5, 6)}  # a metric's IoU thresholds
FALSE_POSITIVE, TRUE_POSITIVE, IGNORED = range(3)


@dataclass(frozen=True, eq=False)
class Objects:
    """An image's (k, 4) corners and (k,) classes. Detections are in order of score; true ones score 1."""

    boxes: np.ndarray
    labels: np.ndarray
    scores: np.ndarray
    iscrowd: np.ndarray
    matched: dict["Objects", np.ndarray] = field(default_factory=dict, compare=False, repr=False)

    def where(self, index: Any) -> "Objects":
        return Objects(self.boxes[index], self.labels[index], self.scores[index], self.iscrowd[index])

    @cached_property
    def likely(self) -> "Objects":
        """Those with at least half the top score, by class."""
        kept = np.flatnonzero(self.scores >= self.scores.max(initial=0) / 2)
        return self.where(kept[self.labels[kept].argsort(kind="stable")])

    def match(self, other: "Objects") -> np.ndarray:
        """(thresholds, k) the outcome of each detection in `other`. Each takes the best box that is free."""
        if other in self.matched:
            return self.matched[other]
        outcomes = np.full((len(IOU_THRESHOLDS), len(other.labels)), FALSE_POSITIVE, np.int8)
        self.matched[other] = outcomes
        if not (len(other.labels) and len(self.labels)):
            return outcomes
        sides = (np.hstack([one.boxes[:, :2], one.boxes[:, 2:] - one.boxes[:, :2]]) for one in (other, self))
        overlap = iou(*sides, self.iscrowd.tolist()) * (other.labels[:, None] == self.labels)
        detection, box = np.nonzero(overlap >= IOU_THRESHOLDS[0])
        pairs = np.rec.fromarrays([detection, self.iscrowd[box], -overlap[detection, box], -box])
        ranked = sorted(pairs.tolist())
        for outcome, least in zip(outcomes, IOU_THRESHOLDS.tolist(), strict=True):
            found, taken = {}, set()
            for detection, crowd, negated, box in ranked:
                if -negated >= least and detection not in found and (crowd or box not in taken):
                    found[detection] = IGNORED if crowd else TRUE_POSITIVE
                    taken.add(box)
            outcome[list(found)] = list(found.values())
        return outcomes


class AveragePrecision(Metric):
    """The mean over the classes that have a true box, or that of the class called `only`."""

    label_kind, bounds, greater_is_better, is_share = "boxes", (0.0, 1.0), True, False

    def __init__(self, name: str, thresholds: slice, only: str | None = None) -> None:
        self.name, self.thresholds, self.only = name, thresholds, only

    def check(self, pool: Pool) -> None:
        super().check(pool)
        self.positive(pool)

    def positive(self, pool: Pool) -> int | None:
        return pool.space.positive(self.only, pool.predictions)

    def statistics(self, pool: Pool, rows: Tensor, labels: Labels) -> list[tuple[Any, np.ndarray]]:
        """For each class, each row's detections along the precision-recall curve, and its true boxes."""
        predicted, only = take(pool.predictions, rows), self.positive(pool)
        outcomes = np.hstack([*map(Objects.match, labels, predicted)])[self.thresholds]
        scores = np.hstack([one.scores for one in predicted])
        classes = np.hstack([one.labels for one in predicted])
        owner = np.repeat(np.arange(len(rows)), [len(one.labels) for one in predicted])
        true = [one.labels[~one.iscrowd] for one in labels]
        holder, true_classes = np.repeat(np.arange(len(rows)), [*map(len, true)]), np.hstack(true)
        order, found = np.lexsort([rows.numpy()[owner], -scores]), []
        for number in np.unique(true_classes) if only is None else [only]:
            kept = order[classes[order] == number]
            boxes = np.bincount(holder[true_classes == number], minlength=len(rows))
            found.append((_runs(outcomes[:, kept], owner[kept], len(rows)), boxes))
        return found

    def reduce(self, statistics: list[tuple[Any, np.ndarray]], weights: Tensor) -> Tensor:
        table = np.ascontiguousarray(weights.reshape(-1, weights.shape[-1]).numpy().T)
        total, classes = np.zeros((2, table.shape[1]))
        for runs, boxes in statistics:
            sums = (runs @ table).reshape(2, len(IOU_THRESHOLDS[self.thresholds]), -1, table.shape[1])
            (false, hits), true = sums.cumsum(2), boxes @ table
            precision = hits / np.maximum(hits + false, 1e-300)
            envelope = np.maximum.accumulate(precision[:, ::-1], axis=1)[:, ::-1]
            # Rounding keeps a recall of 1 from falling short by the error of a weighted sum.
            recall = (hits / np.maximum(true, 1e-300)).round(12)
            reached = RECALL_THRESHOLDS.searchsorted(recall, side="right")
            total += (envelope * np.diff(reached, axis=1, prepend=0)).sum(1).mean(0) / len(RECALL_THRESHOLDS)
            classes += true > 0
        return (torch.from_numpy(total) / torch.from_numpy(classes)).reshape(weights.shape[:-1])


def _runs(outcomes: np.ndarray, owner: np.ndarray, rows: int) -> sparse.csr_array:
    """(2 * thresholds * runs, rows) false detections, then hits. Precision peaks where a run of hits ends."""
    hit = outcomes == TRUE_POSITIVE
    run = (~hit & np.roll(hit, 1, axis=1)).cumsum(1)
    runs = run.max(initial=0) + 1
    overlap, place = np.nonzero(outcomes != IGNORED)
    cell = (hit[overlap, place] * len(hit) + overlap) * runs + run[overlap, place]
    return sparse.csr_array((np.ones(len(cell)), (cell, owner[place])), (2 * len(hit) * runs, rows))


class Boxes(Kind):
    """A dict a row, as torchvision has it: `boxes` as (left, top, right, bottom), and their `labels`.

    A prediction also has `scores`, and a label may have `iscrowd`. An image is seldom all wrong, so an
    interval lets any share of one be so, each as likely. A gate takes the whole.
    """

    kind, bounded = "boxes", False
    metrics = tuple(AveragePrecision(f"map{ending}", thresholds) for ending, thresholds in BY_SUFFIX.items())

    def code(self, label: Any) -> Objects:
        if isinstance(label, Objects):
            return label
        boxes, labels = self._objects(label)
        crowd = _column(label, "iscrowd", len(boxes)) if "iscrowd" in label else np.zeros(len(boxes))
        return Objects(boxes, labels, np.ones(len(boxes)), crowd != 0)

    def prediction(self, output: Any) -> Objects:
        if isinstance(output, Objects):
            return output
        boxes, labels = self._objects(output)
        order = np.argsort(-(scores := _column(output, "scores", len(boxes))), kind="stable")
        if len(order) > MAX_DETECTIONS and np.unique_counts(labels).counts.max() > MAX_DETECTIONS:
            order = order[pd.Series(order).groupby(labels[order]).cumcount() < MAX_DETECTIONS]
        return Objects(boxes, labels, scores, np.zeros(len(boxes), bool)).where(order)

    def decode(self, codes: Labels) -> np.ndarray:
        return self.stack(
            [{key: vars(one)[key].copy() for key in ("boxes", "labels", "iscrowd")} for one in codes]
        )

    def metric(self, name: str) -> AveragePrecision | None:
        stem, _, only = name.partition(":")
        ending = stem.removeprefix("m").removeprefix("ap")
        if only and ending != stem and ending in BY_SUFFIX:
            return AveragePrecision(name, BY_SUFFIX[ending], only)
        return super().metric(name)

    def amount(self, code: Objects) -> int:
        return len(code.likely.labels)

    def examples(self, prediction: Objects) -> list[Objects]:
        """Its likely detections are true; or a share is false, and as many are missed, or a crowd."""
        likely = prediction.likely
        wrong = np.diff(np.floor(np.arange(len(likely.labels) + 1) * self.quantile + 0.5)) > 0
        found = [likely, replace(likely, boxes=likely.boxes * ~wrong[:, None])]  # none overlaps an empty box
        if self.quantile == 1 and self.largest is not None:
            found.append(replace(self.largest.likely, boxes=0 * self.largest.likely.boxes))
        return [Objects(one.boxes, one.labels, np.ones(len(one.labels)), one.iscrowd) for one in found]

    def sizes(self, predictions: Labels) -> np.ndarray:
        """A detection is a hit with the chance of its score, and its fit varies. Rare classes weigh more."""
        row, score, total, _ = _detections(predictions)
        variance = (0.3 * score + score * (1 - score)) / total.clip(1) ** 2
        return np.sqrt(np.bincount(row, variance, len(predictions)))

    def influences(self, predictions: Labels) -> np.ndarray:
        """The surer half of a class's detections fit better, and so raise its average precision."""
        row, score, total, below = _detections(predictions)
        return np.bincount(row, score * (below - total / 2) / total.clip(1) ** 2, len(predictions))

    def _objects(self, given: Any) -> tuple[np.ndarray, np.ndarray]:
        if not isinstance(given, Mapping):
            raise InputError(f"is a {type(given).__name__}, not a dict with 'boxes' and 'labels'")
        boxes = _column(given, "boxes")
        if boxes.size and boxes.shape[1:] != (4,):
            raise InputError(f"has boxes of shape {boxes.shape}, not (k, 4)")
        form = getattr(getattr(given["boxes"], "format", None), "name", "XYXY")  # of torchvision's v2 tensors
        boxes = boxes.reshape(-1, 4)
        if form != "XYXY" or (boxes[:, 2:] < boxes[:, :2]).any():
            fault = "a box with a negative side" if form == "XYXY" else f"{form} boxes"
            raise InputError(f"has {fault}: give corners, as (left, top, right, bottom)")
        if ((labels := _column(given, "labels", len(boxes))) % 1).any():
            raise InputError("has 'labels' that are not whole numbers")
        self.check_classes(labels := labels.astype(np.int64))
        return boxes, labels


def _detections(predictions: Labels) -> tuple[np.ndarray, ...]:
    """Each one's row and score, and the sum of its class's scores: of all, and of those below it."""
    rows = np.repeat(np.arange(len(predictions)), [len(one.labels) for one in predictions])
    scores = pd.Series(np.hstack([one.scores for one in predictions]).clip(0, 1)).sort_values(kind="stable")
    by_class = scores.groupby(np.hstack([one.labels for one in predictions])[scores.index])
    columns = scores, by_class.transform("sum"), by_class.cumsum() - scores / 2
    return rows[scores.index], *(column.to_numpy() for column in columns)


def _column(given: Mapping[str, Any], key: str, count: int | None = None) -> np.ndarray:
    if key not in given:
        raise InputError(f"has no {key!r}")
    try:
        column = as_array(given[key]).astype(np.float64)
    except (TypeError, ValueError):
        column = np.array(np.nan)
    if not np.isfinite(column).all():
        raise InputError(f"has {key!r} that are not all finite numbers")
    if count is not None and column.shape != (count,):
        raise InputError(f"has {key!r} of shape {column.shape} for {count} boxes")
    return column
