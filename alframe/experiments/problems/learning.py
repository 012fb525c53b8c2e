"""Training a classifier of images on the labels that a strategy picks."""

from functools import cached_property
from typing import Any

import torch
from sklearn.decomposition import PCA

from alframe.core import Pool, QueryStrategy, RiskEstimator, Task
from alframe.estimators import HeldOut
from alframe.experiments.problems.base import Instance, Problem, check_at_most, check_device
from alframe.experiments.problems.images import CLASSES, PIXELS, TRAIN_ROWS, ImageFolder, Images
from alframe.learners import Learner, SklearnLearner, TorchLearner


class MnistLearning(Problem):
    """The pool is the first `size` training images, and the estimate is the error on the test images.

    The Bayes error is unknown, so the truth is taken as 0.

    Args:
        classifier: a scikit-learn classifier, a torch module or a `Learner`.
        components: how many of the pool's principal components to learn from; None keeps the pixels.
    """

    def __init__(
        self,
        classifier: Any,
        size: int,
        components: int | None,
        dataset: str,
        data_dir: str,
        cache_dir: str,
        device: str,
    ) -> None:
        self.size = check_at_most(size, "problem.size", TRAIN_ROWS)
        self.device = check_device(device)
        if components is not None:
            check_at_most(components, "problem.components", min(size, PIXELS))
        self.components, self.folder = components, ImageFolder(dataset, data_dir, cache_dir)
        if isinstance(classifier, torch.nn.Module):
            classifier = TorchLearner(classifier.to(self.device))
        self.learner = classifier if isinstance(classifier, Learner) else SklearnLearner(classifier)

    @cached_property
    def images(self) -> tuple[Images, Images]:
        pool, test = self.folder.load(self.size)
        if self.components is None:
            return pool, test
        project = PCA(self.components, svd_solver="covariance_eigh").fit(pool.pixels).transform
        return Images(project(pool.pixels), pool.labels), Images(project(test.pixels), test.labels)

    def instance(self, domain: type, generator: torch.Generator) -> Instance:
        pool, _ = self.images
        features = torch.from_numpy(pool.pixels).to(self.device)
        return Instance(Task(Pool(features=features, classes=range(CLASSES))), 0.0, {"labels": pool.labels})

    def estimator(self, strategy: QueryStrategy) -> RiskEstimator:
        return HeldOut(**self.for_estimator())

    def for_strategy(self) -> dict[str, Any]:
        return {"learner": self.learner}

    def for_estimator(self) -> dict[str, Any]:
        _, test = self.images
        return {
            "learner": self.learner,
            "inputs": torch.from_numpy(test.pixels).to(self.device),
            "labels": test.labels,
        }
