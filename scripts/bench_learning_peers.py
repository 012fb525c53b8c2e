"""scikit-activeml's BADGE and core-set beside ours, on the problem of bench_learning.py.

    python scripts/bench_learning_peers.py MNIST_FOLDER [KEY=VALUE ...]

First it times a query. Then it adds both to that script's sweep, where they are given the same fitted
network's probabilities and embeddings as ours, so that only the choice of rows differs. Needs alframe[peers].
"""

import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from bench_learning import STRATEGIES, mnist, sweep
from skactiveml import pool as peers
from skactiveml.base import SkactivemlClassifier
from torch import Tensor

from alframe.experiments.bundled import SmallCNN
from alframe.learners import Classifier, TorchLearner
from alframe.learners.base import draw_seed
from alframe.randomness import make_generator, seeded
from alframe.strategies import Badge, KCenter, Refitting

POOL, LABELLED, BATCH, TIMINGS = 5000, 220, 70, 5


class Given(SkactivemlClassifier):
    """Gives scikit-activeml the probabilities of the candidates, whose embeddings are its `X`."""

    def __init__(self, probs: np.ndarray) -> None:
        super().__init__()
        self.probs = probs

    def fit(self, *_: Any) -> "Given":
        return self

    def predict_proba(self, embeddings: np.ndarray) -> np.ndarray:
        return self.probs


class PeerBadge(Refitting):
    def pick(
        self, classifier: Classifier, candidates: Any, labelled: Any, count: int, generator: Any
    ) -> Tensor:
        probs, embeddings = (part.numpy() for part in classifier.probabilities_and_embeddings(candidates))
        badge, unknown = peers.Badge(random_state=draw_seed(generator)), np.full(len(probs), np.nan)
        return torch.tensor(badge.query(embeddings, unknown, Given(probs), fit_clf=False, batch_size=count))


class PeerCoreSet(Refitting):
    def pick(
        self, classifier: Classifier, candidates: Any, labelled: Any, count: int, generator: Any
    ) -> Tensor:
        embeddings = np.concatenate([classifier.embeddings(part) for part in (candidates, labelled)])
        known = np.r_[np.full(len(candidates), np.nan), np.zeros(len(labelled))]
        core_set = peers.CoreSet(random_state=draw_seed(generator))
        return torch.tensor(core_set.query(embeddings, known, batch_size=count))


class Remembered(Classifier):
    """A network's outputs by row number, to time the choice of rows without the forward pass."""

    def __init__(self, probs: Tensor, embeddings: Tensor) -> None:
        self._probs, self._embeddings = probs, embeddings

    def probabilities(self, inputs: Any) -> Tensor:
        return self._probs[inputs]

    def embeddings(self, inputs: Any) -> Tensor:
        return self._embeddings[inputs]


def time_queries(folder: str) -> None:
    images, labels = mnist(folder, "train")[:POOL]
    with seeded(0):
        learner = TorchLearner(SmallCNN(28, width=8), epochs=20, learning_rate=0.003)
    network = learner.fit(images[:LABELLED], labels[:LABELLED], 10, make_generator(0))
    remembered, rows = Remembered(*network.probabilities_and_embeddings(images)), torch.arange(POOL)
    print(f"CPU time to pick {BATCH} of {POOL - LABELLED} rows, the least of {TIMINGS} tries")
    for pair in ((Badge, PeerBadge), (KCenter, PeerCoreSet)):
        for what, classifier, inputs in (("with", network, images), ("without", remembered, rows)):
            seconds, picks = np.zeros((TIMINGS, 2)), [set(), set()]
            for place in np.ndindex(seconds.shape):
                strategy, start = pair[place[1]](learner), time.process_time()
                found = strategy.pick(
                    classifier, inputs[LABELLED:], inputs[:LABELLED], BATCH, make_generator(0)
                )
                seconds[place], picks[place[1]] = time.process_time() - start, set(found.tolist())
            ours, theirs = 1000 * seconds.min(0)
            print(
                f"{pair[0].__name__}, {what} the forward pass: {ours:.0f} ms against {theirs:.0f} ms, "
                f"{theirs / ours:.1f} times as fast; {len(picks[0] & picks[1])} picks in common"
            )


if __name__ == "__main__":
    if len(sys.argv) < 2 or not Path(sys.argv[1]).is_dir():
        sys.exit(__doc__)
    time_queries(sys.argv[1])
    names = [f"bench_learning_peers.{peer.__name__}" for peer in (PeerBadge, PeerCoreSet)]
    sys.exit(sweep([*STRATEGIES, *names], *sys.argv[1:], "resume=true"))
