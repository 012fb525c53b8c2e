"""An RBF SVM's error on images of digits, as in Xu, Yu and Sra (2019), section 3.2."""

import sys
import zlib
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from sklearn.datasets import load_digits
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from alframe.core import Pool, Task
from alframe.errors import InputError
from alframe.experiments.cache import cached
from alframe.experiments.problems.base import Instance, check_at_most
from alframe.experiments.problems.evaluation import EvaluationProblem
from alframe.experiments.problems.images import CLASSES, TEST_ROWS, TRAIN_ROWS, ImageFiles, Images

# Of 1 to 4, this has the least log loss on MNIST's training images 10,000 to 40,000, which the SVM never
# saw. No test label calibrates it.
LOGITS_PER_MARGIN = 4


def svm_margins(train: Images, test: Images) -> np.ndarray:
    """(N, C, C) one-vs-one margins on `test`: by how much class i beats class j. Infinite where i is j."""
    if len(np.unique(train.labels)) < CLASSES:
        raise InputError(f"problem.train_size is too small: {len(train.labels)} images miss a class")
    gamma = 1 / (train.pixels.shape[1] * float(train.pixels.var(dtype=np.float64)))  # scikit-learn's "scale"
    svm = SVC(gamma=gamma).fit(train.pixels, train.labels)
    # The same as its decision_function, which takes ten times as long for want of matrix products.
    ends = svm.n_support_.cumsum()[:-1]
    by_class = zip(np.split(svm.support_vectors_, ends), np.split(svm.dual_coef_.T, ends), strict=True)
    sums = np.stack([rbf_kernel(test.pixels, vectors, gamma) @ duals for vectors, duals in by_class], axis=1)
    first, second = np.triu_indices(CLASSES, 1)
    pairs = sums[:, first, second - 1] + sums[:, second, first] + svm.intercept_
    margins = np.full((len(pairs), CLASSES, CLASSES), np.inf)
    margins[:, first, second], margins[:, second, first] = pairs, -pairs
    return margins


def svm_pool(margins: np.ndarray, pixels: np.ndarray) -> Pool:
    """The SVM's votes as predictions, and as logits each class's margin against its closest rival.

    scikit-learn's one-vs-rest scores are mostly counts of votes, which say little of its confidence.
    """
    votes = (margins > 0).sum(2)
    return Pool(predictions=votes.argmax(1), logits=LOGITS_PER_MARGIN * margins.min(2), features=pixels)


class SvmEvaluation(EvaluationProblem):
    """Each replicate draws its pool from the test images, so that a deterministic strategy varies too.

    Attributes:
        fitted: the test images, and the SVM's margins on them.
    """

    varies = True
    fitted: tuple[Images, np.ndarray]

    @cached_property
    def example(self) -> Task:
        stand_in = Pool(logits=torch.eye(CLASSES), features=torch.eye(CLASSES))  # the fit is slow
        self.metric.check(stand_in)
        return Task(stand_in, self.metric)

    def instance(self, domain: type, generator: torch.Generator) -> Instance:
        test, margins = self.fitted
        check_at_most(self.size, "problem.size", len(test.labels))
        rows = torch.randperm(len(test.labels), generator=generator)[: self.size].numpy()
        return self.labelled(svm_pool(margins[rows], test.pixels[rows]), test.labels[rows])


class Digits(SvmEvaluation):
    """scikit-learn's 8 x 8 digits: the first `train_size` train the SVM, and the rest test it."""

    def __init__(self, size: int, train_size: int, metric: str, device: str) -> None:
        super().__init__(size, metric, device)
        pixels, labels = load_digits(return_X_y=True)
        check_at_most(train_size, "problem.train_size", len(pixels) - 1)
        check_at_most(size, "problem.size", len(pixels) - train_size)
        parts = (slice(train_size), slice(train_size, None))
        train, test = (Images((pixels[part] / 16).astype(np.float32), labels[part]) for part in parts)
        self.fitted = test, svm_margins(train, test)


class Mnist(SvmEvaluation):
    """The SVM is fitted on the first `train_size` training images once, and its margins are cached."""

    def __init__(
        self,
        size: int,
        train_size: int,
        dataset: str,
        data_dir: str,
        cache_dir: str,
        metric: str,
        device: str,
    ) -> None:
        super().__init__(check_at_most(size, "problem.size", TEST_ROWS), metric, device)
        self.train_size = check_at_most(train_size, "problem.train_size", TRAIN_ROWS)
        self.files = ImageFiles(dataset, data_dir, cache_dir)

    @cached_property
    def fitted(self) -> tuple[Images, np.ndarray]:  # type: ignore[override]
        def fit(file: Path) -> None:
            print(f"Fitting the SVM on {self.train_size} images, once, for {path}", file=sys.stderr)
            np.save(file, svm_margins(train, test))

        train, test = self.files.load(self.train_size)
        checksum = zlib.crc32(b"".join(part.tobytes() for part in (*train, test.pixels)))
        path = self.files.cache / f"{self.files.name}-svm-{self.train_size}-{checksum:08x}.npy"
        return test, np.load(cached(path, fit))
