"""Label efficiency and coverage of structured labels, on made-up detectors and segmenters."""

from typing import Any

import numpy as np
import torch

import alframe

RUNS = 100
Rows = list[Any]


def zipf(classes: int) -> np.ndarray:
    return (odds := 1 / np.arange(1, classes + 1)) / odds.sum()


def boxes(size: int, classes: int, false: int = 10) -> tuple[Rows, Rows]:
    """Seven objects an image, of three classes. A detection's score says how well it fits."""
    rng, said, labels = np.random.default_rng(0), [], []

    def scattered(count: int) -> np.ndarray:
        return np.c_[(corners := rng.uniform(0, 400, (count, 2))), corners + rng.uniform(40, 200, (count, 2))]

    for count in rng.poisson(rng.gamma(2, 3.5, size)):
        true, numbers = scattered(count), rng.choice(rng.choice(classes, 3, p=zipf(classes)), count)
        scores, seen = rng.beta(2, 1.2, count), rng.random(count) < 0.85
        found = true + rng.uniform(-18, 18, (count, 4)) * (1.1 - scores[:, None])
        labels.append({"boxes": true, "labels": numbers})
        said.append(
            {
                "boxes": np.r_[found[seen], scattered(false)],
                "labels": np.r_[numbers[seen], rng.choice(classes, false, p=zipf(classes))],
                "scores": np.r_[scores[seen], rng.beta(0.4, 8, false)],
            }
        )
    return said, labels


def masks(size: int, classes: int) -> tuple[Rows, Rows]:
    """Up to three squares an image, which the model shifts, and at times misnames."""
    rng, (said, labels) = np.random.default_rng(0), np.zeros((2, size, 24, 24), int)
    for row in range(size):
        for _ in range(rng.integers(1, 4)):
            true, other = 1 + rng.choice(classes - 1, 2, p=zipf(classes - 1))
            corner, side = rng.integers(2, 12, 2), rng.integers(3, 11)
            shifted, named = corner + rng.integers(-2, 3, 2), true if rng.random() < 0.85 else other
            for images, (top, left), number in ((labels, corner, true), (said, shifted, named)):
                images[row, top : top + side, left : left + side] = number
    return list(said), list(labels)


def run(pool: alframe.Pool, labels: Rows, budget: int, **options: Any) -> alframe.Result:
    return alframe.evaluate(pool, lambda rows: [labels[row] for row in rows], budget, **options)


def coverage() -> None:
    for make, classes in ((boxes, 5), (boxes, 80), (masks, 5), (masks, 100)):
        said, labels = make(1500, classes)
        pool, rng = alframe.Pool(predictions=said, kind=make.__name__), np.random.default_rng(0)
        truth, results = (
            run(pool, labels, len(pool)).value,
            [run(pool, labels, 100, seed=s) for s in range(RUNS)],
        )
        value, low, high = np.array([(one.value, one.low, one.high) for one in results]).T
        samples = (torch.from_numpy(rng.choice(len(pool), 100, replace=False)) for _ in range(4 * RUNS))
        plain = np.array(
            [run(pool.subset(rows), [labels[row] for row in rows], 100).value for rows in samples]
        )
        worth = np.mean((plain - truth) ** 2) / np.mean((value - truth) ** 2)
        covered, width = np.mean((low <= truth) & (truth <= high)), np.median(high - low)
        print(
            f"{make.__name__}, {classes} classes: worth {worth:.1f}, cover {covered:.2f}, width {width:.3f}"
        )


if __name__ == "__main__":
    coverage()
