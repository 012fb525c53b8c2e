import numpy as np
import pytest

from alframe import Pool, evaluate

TAGS = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]


def boxes(rng, slip):
    corners = rng.integers(0, 30, (count := rng.integers(0, 6), 2))
    true = np.c_[corners, corners + rng.integers(8, 20, (count, 2))]
    label = {"boxes": true, "labels": rng.integers(1, 4, count), "iscrowd": rng.random(count) < 0.15}

    def said(rng):
        picks = rng.integers(0, count, 2 * count) if count else np.zeros(0, int)
        found = np.r_[true[picks] + rng.integers(-1, 2, (len(picks), 4)) * round(10 * slip), [[3, 3, 3, 9]]]
        scores = rng.random(len(found)).round(1)  # with ties
        return {"boxes": found, "labels": np.r_[label["labels"][picks], 1], "scores": scores}

    return label, said


def noisy(true, values, slip):
    return lambda rng: np.where(rng.random(true.shape) < slip, rng.choice(values, true.shape), true)


def masks(rng, slip):
    true = rng.choice(4, (rng.integers(3, 6), 5), p=[0.6, 0.2, 0.15, 0.05])
    return np.where(rng.random(true.shape) < 0.1, 255, true), noisy(true, 4, slip)


def text(rng, slip):
    true = rng.choice(["a", "bb", "cd"], rng.integers(1, 9))
    return " ".join(true), lambda rng: " ".join(noisy(true, ["x"], slip)(rng))


def tags(rng, slip):
    true = rng.choice(TAGS, rng.integers(1, 9))
    return true.tolist(), lambda rng: noisy(true, TAGS, slip)(rng).tolist()


def ranking(rng, slip):
    grades = rng.integers(0, 3, 15)
    return dict(enumerate(grades)), lambda rng: np.argsort(rng.normal(-grades, 10 * slip))[:12]


@pytest.fixture
def annotated():
    """Two models' predictions of a kind, of which the second is worse, and the true labels."""

    def make(kind, size=120):
        row = {one.__name__: one for one in (boxes, masks, text, tags, ranking)}[kind]
        rng = np.random.default_rng(1)
        good, bad = ([row(np.random.default_rng(n), slip) for n in range(size)] for slip in (0.1, 0.3))
        return *([said(rng) for _, said in rows] for rows in (good, bad)), [label for label, _ in good]

    return make


@pytest.fixture
def census():
    def value(kind, predictions, labels, metric=None, **options):
        pool = Pool(predictions=predictions, kind=kind, **options)
        return evaluate(pool, lambda rows: [labels[row] for row in rows], len(pool), metric).value

    return value
