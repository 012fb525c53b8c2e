"""Semantic segmentation. Overlap is counted over all pixels together, as TorchMetrics' Jaccard index does."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from operator import ne
from typing import Any, Self

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from alframe.data import Pool
from alframe.data.kind import Kind, as_kind
from alframe.data.sample import Labels, take
from alframe.errors import InputError
from alframe.metrics.base import Metric, share
from alframe.tensors import as_array, as_tensor

IGNORED = 255
MAX_BYTES = 2**14  # that a pool keeps of a mask which its model can make again
GRID = 32  # points a side by which a mask is known again; a batch of another size may round a few otherwise


@dataclass(eq=False)
class Mask:
    """A compressed image of classes; `np.asarray` gives its pixels. Without `packed`, `again` makes them.

    It holds bytes and no arrays, whose tiny blocks would keep malloc from reusing those of a model's outputs.

    Attributes:
        channels: how many classes the model scored, if it gave scores.
    """

    shape: tuple[int, ...]
    histogram: bytes = field(repr=False)
    grid: bytes = field(repr=False)
    checksum: int = field(repr=False)
    packed: bytes | None = field(compare=False, repr=False)
    channels: int = field(default=0, compare=False, repr=False)
    again: Callable[[], "Mask"] | None = field(default=None, compare=False, repr=False)
    counted: dict["Mask", np.ndarray] = field(default_factory=dict, compare=False, repr=False)

    @classmethod
    def of(cls, pixels: np.ndarray, channels: int = 0) -> Self:
        pixels = pixels.astype(np.uint8, order="C")
        grid = pixels[:: -(-pixels.shape[0] // GRID), :: -(-pixels.shape[1] // GRID)].tobytes()
        packed = pa.compress(pixels.reshape(-1), "zstd").to_pybytes()
        return cls(pixels.shape, _areas(pixels).tobytes(), grid, zlib.crc32(pixels.data), packed, channels)

    @property
    def areas(self) -> np.ndarray:
        """(256,) the pixels of each class."""
        return np.frombuffer(self.histogram, np.int32)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        if self.packed is None and self.again is not None:
            if (new := self.again()).shape != self.shape or sum(map(ne, new.grid, self.grid)) > GRID / 2:
                raise InputError(
                    "the model now gives other masks than when the pool was made: make the pool again, and "
                    "keep the weights and the data as they are, with no random transform"
                )
            self.packed = new.packed
        pixels = pa.decompress(self.packed, self.shape[0] * self.shape[1], "zstd")
        return np.frombuffer(pixels, np.uint8).reshape(self.shape).astype(dtype or np.uint8)

    def count(self, prediction: "Mask") -> np.ndarray:
        """(2, 255) each class's pixels in both masks, and those in the one plus those in the other."""
        if prediction not in self.counted:
            predicted, true = np.asarray(prediction), np.asarray(self)
            both, sums = _areas(true[predicted == true]), _areas(predicted[true != IGNORED]) + self.areas
            self.counted[prediction] = np.stack([both, sums])[:, :IGNORED]
        return self.counted[prediction]


def _areas(pixels: np.ndarray) -> np.ndarray:
    return torch.from_numpy(pixels).flatten().bincount(minlength=IGNORED + 1).int().numpy()


class Overlap(Metric):
    """IoU or Dice: the mean over the classes that are predicted or true somewhere, or that of `only` one."""

    label_kind, bounds, greater_is_better, smooth = "masks", (0.0, 1.0), True, True

    def __init__(self, name: str, only: str | None = None) -> None:
        self.name, self.only = name, only

    def check(self, pool: Pool) -> None:
        super().check(pool)
        self.positive(pool)

    def positive(self, pool: Pool) -> int | None:
        return pool.space.positive(self.only, pool.predictions)

    def statistics(self, pool: Pool, rows: Tensor, labels: Labels) -> Tensor:
        counts = np.stack([*map(Mask.count, labels, take(pool.predictions, rows))], 1)
        only = self.positive(pool)
        kept = counts[1].any(0) & (only is None or np.arange(IGNORED) == only)
        return torch.from_numpy(counts[..., kept]).double()

    def reduce(self, statistics: Tensor, weights: Tensor) -> Tensor:
        both, sums = (weights @ counts for counts in statistics)
        scores = share(both, sums / 2 if self.name.startswith("dice") else sums - both, 0)
        return scores.sum(-1) / (sums > 0).sum(-1)


class Masks(Kind):
    """An (H, W) image of classes a row, from 0 to 254. A label's pixels of 255 do not count.

    A prediction may also be (C, H, W) scores.
    """

    kind = "masks"
    metrics = (Overlap("miou"), Overlap("dice"))

    def code(self, label: Any) -> Mask:
        mask = label if isinstance(label, Mask) else Mask.of(_pixels(label))
        self.check_classes(mask.areas[:IGNORED].nonzero()[0])
        return mask

    def prediction(self, output: Any) -> Mask:
        if isinstance(output, np.ndarray | Tensor) and output.ndim == 3 and len(output) > 1:
            if not (scores := as_tensor(output, "scores")).is_floating_point() or scores.amax().isnan():
                raise InputError(f"has shape {tuple(scores.shape)}, but is not a float score for each class")
            if self.classes is not None and len(scores) != len(self.classes):
                raise InputError(f"has scores for {len(scores)} classes, and {len(self.classes)} are named")
            output = Mask.of(_pixels(scores.max(0).indices), len(scores))
        if (mask := self.code(output)).areas[IGNORED]:
            raise InputError(f"has pixels of {IGNORED}, which mark what a label ignores: classes end at 254")
        return mask

    def read(self, outputs: Any) -> tuple[Kind, Labels]:
        masks = super().read(outputs)[1]
        return as_kind(self, None if self.classes else range(masks[0].channels) or None), masks

    def check(self, label: Mask, prediction: Mask) -> None:
        if label.shape != prediction.shape:
            raise InputError(f"has the size {label.shape}, and the prediction has {prediction.shape}")

    def summary(self, prediction: Mask, again: Callable[[], Mask]) -> Mask:
        large = len(prediction.packed or b"") > MAX_BYTES
        return replace(prediction, packed=None, again=again) if large else prediction

    def metric(self, name: str) -> Overlap | None:
        stem, _, only = name.partition(":")
        return Overlap(name, only) if only and stem in ("iou", "dice") else super().metric(name)

    def amount(self, code: Mask) -> float:
        """The share of it that is not background, which is its commonest class."""
        return float(code.areas[:IGNORED].sum() - code.areas[:IGNORED].max()) / code.areas.sum()

    def examples(self, prediction: Mask) -> list[Mask]:
        """It is right; or its objects are background, and it misses as much, or the most of any row."""
        pixels, background = np.asarray(prediction), prediction.areas.argmax()
        found, room = [replace(prediction, counted={})], np.flatnonzero(pixels == background)
        for other in (prediction, self.largest or prediction):
            areas = other.areas[:IGNORED] * (np.arange(IGNORED) != background) / other.areas.sum()
            missed = np.repeat(np.arange(IGNORED, dtype=np.uint8), (areas * pixels.size).round().astype(int))
            label = np.full(pixels.size, background, np.uint8)
            label[room[: len(missed)]] = missed[: len(room)]
            found.append(Mask.of(label.reshape(pixels.shape)))
        return found

    def sizes(self, predictions: Labels) -> np.ndarray:
        """Wrong pixels vary as a count does, with each class's predicted area. Rare classes weigh more."""
        areas = np.stack([mask.areas for mask in predictions])
        return np.sqrt(areas @ areas.sum(0).clip(1) ** -2.0)


def _pixels(given: Any) -> np.ndarray:
    try:
        pixels = as_array(given)
    except ValueError:
        raise InputError("has rows of pixels that differ in length") from None
    pixels = pixels[0] if pixels.ndim == 3 and len(pixels) == 1 else pixels
    if pixels.ndim != 2 or not pixels.size or pixels.dtype.kind not in "biuf":
        raise InputError(
            f"is no (H, W) image of classes: it has shape {pixels.shape} and type {pixels.dtype}"
        )
    if not 0 <= pixels.min() <= pixels.max() <= IGNORED or (pixels.dtype.kind == "f" and (pixels % 1).any()):
        raise InputError(f"has pixels that are not whole numbers from 0 to {IGNORED}; threshold a lone score")
    return pixels
