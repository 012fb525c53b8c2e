"""Train small models afresh and save their test predictions as pools, for scripts/bench_evaluation.py.

They vary as users' models do: strong and weak, over-confident, and with scores that mostly tie.
Each file holds `probs`, `labels`, and `features` (the inputs' first principal components).
"""

import argparse
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import datasets
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.tree import DecisionTreeClassifier
from torchvision.datasets import MNIST, FashionMNIST
from tqdm import tqdm

TRAIN, TEST = 5000, 8000


def tasks(data_dir: Path, seed: int) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    for name, source in (("digit", MNIST), ("fashion", FashionMNIST)):
        images = source(data_dir, download=True)
        rows = np.random.default_rng(seed).permutation(len(images))[: TRAIN + TEST]
        pixels = images.data[rows].flatten(1).numpy() / np.float32(255)
        components = PCA(40, random_state=seed).fit(pixels[:TRAIN]).transform(pixels)
        yield name, components, images.targets[rows].numpy()
    # Two unequal classes, with some labels flipped so that confident rows hold errors too.
    yield (
        "blobs",
        *datasets.make_classification(
            TRAIN + TEST, 20, n_informative=8, weights=[0.75], flip_y=0.02, class_sep=1.3, random_state=seed
        ),
    )


def models(seed: int) -> dict[str, Any]:
    return {
        "logistic": LogisticRegression(max_iter=200),
        "network": MLPClassifier(128, max_iter=80, random_state=seed),
        "forest": RandomForestClassifier(30, random_state=seed),
        "boosting": HistGradientBoostingClassifier(max_iter=40, random_state=seed),
        "bayes": GaussianNB(),
        "three_neighbours": KNeighborsClassifier(3),
        "one_neighbour": KNeighborsClassifier(1),
        "tree": DecisionTreeClassifier(min_samples_leaf=3, random_state=seed),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_dir", type=Path, help="where torchvision keeps MNIST and Fashion-MNIST")
    parser.add_argument("out", type=Path, help="folder for the pools")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore", ConvergenceWarning)
    for task, features, labels in tasks(args.data_dir, args.seed):
        for name, model in tqdm(models(args.seed).items(), desc=task):
            probs = model.fit(features[:TRAIN], labels[:TRAIN]).predict_proba(features[TRAIN:])
            np.savez(
                args.out / f"{task}_{name}.npz",
                probs=probs.astype(np.float32),
                labels=labels[TRAIN:],
                features=features[TRAIN:].astype(np.float32),
            )


if __name__ == "__main__":
    main()
