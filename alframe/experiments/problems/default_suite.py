"""The pools of the default suite: small models, which are fitted once and cached."""

import sys
import warnings
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import sklearn
from sklearn.datasets import load_breast_cancer, load_digits, make_classification
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import minmax_scale

from alframe.errors import choose
from alframe.experiments.cache import cached
from alframe.experiments.problems.images import DATASETS, FILES, ImageFiles

BUNDLED = {
    "digits": partial(load_digits, return_X_y=True),
    "cancer": partial(load_breast_cancer, return_X_y=True),
    # Two unequal classes, with flipped labels so that confident rows err too.
    "synthetic": partial(
        make_classification, 8000, n_informative=8, weights=[0.75], flip_y=0.02, random_state=0
    ),
}
# They vary as users' models do: strong and weak, over-confident, and with scores that tie.
MODELS = {
    "logistic": LogisticRegression(),
    "network": MLPClassifier(128, max_iter=80, random_state=0),
    "forest": RandomForestClassifier(30, random_state=0),
    "bayes": GaussianNB(),
}


def default_pools(datasets: list[str] | None, data_dir: str, cache_dir: str) -> Iterator[Path]:
    """A file for each model on each data set. None is the bundled ones, and the images that are present."""
    images = {name: ImageFiles(name, data_dir, cache_dir) for name in DATASETS}
    present = [name for name, files in images.items() if any(files.raw.glob(f"{FILES[0]}*"))]
    for dataset in [*BUNDLED, *present] if datasets is None else datasets:
        choose(dict.fromkeys([*BUNDLED, *images]), dataset, "data set")
        inputs, labels = images[dataset].load(1)[1] if dataset in images else BUNDLED[dataset]()
        checksum = zlib.crc32(inputs.tobytes() + labels.tobytes() + f"{MODELS}{sklearn.__version__}".encode())
        folder = Path(str(cache_dir)).expanduser() / "suite" / f"{dataset}-{checksum:08x}"
        for name, model in MODELS.items():
            yield cached(folder / f"{dataset}_{name}.npz", partial(_fit, model, inputs, labels))


def _fit(model: Any, inputs: np.ndarray, labels: np.ndarray, file: Path) -> None:
    """Each half of the rows is predicted by a fit to the other half."""
    print(f"Fitting {type(model).__name__}, once, for {file.parent}", file=sys.stderr)
    features = PCA(min(40, inputs.shape[1]), random_state=0).fit_transform(minmax_scale(inputs))
    halves = StratifiedKFold(2, shuffle=True, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        probs = cross_val_predict(model, features, labels, cv=halves, method="predict_proba")
    np.savez(file, probs=probs, labels=labels, features=features.astype(np.float32))
