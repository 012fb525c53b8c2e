"""Many pools at once: a user's files, or small models that are fitted here and cached."""

import sys
import warnings
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import sklearn
from filelock import FileLock

from alframe.atomic import replacing
from alframe.errors import InputError, choose
from alframe.experiments.names import short_paths
from alframe.experiments.problems.images import DATASETS, FILES, ImageFolder
from alframe.experiments.problems.predictions import PredictionsFile
from alframe.tables.formats import READERS

BUNDLED = ("digits", "cancer", "synthetic")
SUFFIXES = {".csv", ".tsv", *READERS}


class Suite(dict[str, PredictionsFile]):
    """The problems, by the names of their pools.

    Args:
        paths: files of predictions and true labels, or folders of them. None is the default suite.
        datasets: of the default suite. None is scikit-learn's, and those of the images in `data_dir`.
    """

    def __init__(
        self,
        paths: str | Sequence[str] | None,
        datasets: Sequence[str] | None,
        metric: str | None,
        device: str,
        data_dir: str,
        cache_dir: str,
    ) -> None:
        if paths is None:
            present = [name for name in DATASETS if _is_present(ImageFolder(name, data_dir, cache_dir))]
            names = [*BUNDLED, *present] if datasets is None else _listed(datasets)
            files = [file for name in names for file in _fitted_pools(name, data_dir, cache_dir)]
        elif datasets is None:
            files = [file for path in _listed(paths) for file in _files(Path(path).expanduser())]
        else:
            raise InputError("problem.datasets is for the default suite: leave out that or problem.paths")
        if not files:
            raise InputError("the suite has no pools")
        for path, name in short_paths(map(str, files)).items():
            with naming(name):
                problem = self[name] = PredictionsFile(path, None, metric, device)
                if problem.references(problem.whole, 1)["random_mse"] == 0:
                    raise InputError("every row has the same loss, so no strategy can differ from another")


@contextmanager
def naming(pool: str) -> Iterator[None]:
    """Say which pool of a suite a mistake is about."""
    try:
        yield
    except InputError as error:
        if not pool:
            raise
        raise InputError(f"pool {pool}: {error}") from error


def _listed(values: Any) -> list[str]:
    return [str(value) for value in (values if isinstance(values, list | tuple) else [values])]


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = (file for file in path.iterdir() if file.suffix.lower() in SUFFIXES and file.name[0] != ".")
    if not (found := sorted(files)):
        raise InputError(f"{path} holds no file that ends in {', '.join(sorted(SUFFIXES))}")
    return found


def _is_present(folder: ImageFolder) -> bool:
    return any((folder.root / folder.name / "raw").glob(f"{FILES[0]}*"))


def _fitted_pools(dataset: str, data_dir: str, cache_dir: str) -> Iterator[Path]:
    """A file for each model. Each half of the rows is predicted by a fit to the other half."""
    from sklearn.decomposition import PCA
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.model_selection import StratifiedKFold, cross_val_predict
    from sklearn.preprocessing import minmax_scale

    (inputs, labels), models = _load(dataset, data_dir, cache_dir), _models()
    checksum = zlib.crc32(inputs.tobytes() + labels.tobytes() + f"{models}{sklearn.__version__}".encode())
    folder = Path(str(cache_dir)).expanduser() / "suite" / f"{dataset}-{checksum:08x}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot write to {folder}: set cache_dir to a writable folder") from error
    for name, model in models.items():
        with (
            FileLock(folder / ".lock"),
            warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        ):
            if not (path := folder / f"{dataset}_{name}.npz").exists():
                print(f"Fitting {path}, once", file=sys.stderr)
                features = PCA(min(40, inputs.shape[1]), random_state=0).fit_transform(minmax_scale(inputs))
                halves = StratifiedKFold(2, shuffle=True, random_state=0)
                probs = cross_val_predict(model, features, labels, cv=halves, method="predict_proba")
                with replacing(path) as temporary:
                    np.savez(temporary, probs=probs, labels=labels, features=features.astype(np.float32))
        yield path


def _load(dataset: str, data_dir: str, cache_dir: str) -> tuple[np.ndarray, np.ndarray]:
    from sklearn.datasets import load_breast_cancer, load_digits, make_classification

    choose(dict.fromkeys([*BUNDLED, *DATASETS]), dataset, "data set")
    if dataset in DATASETS:
        _, test = ImageFolder(dataset, data_dir, cache_dir).load(1)
        return test.pixels, test.labels
    if dataset == "synthetic":  # two unequal classes, with flipped labels so that confident rows err too
        return make_classification(8000, n_informative=8, weights=[0.75], flip_y=0.02, random_state=0)
    return (load_digits if dataset == "digits" else load_breast_cancer)(return_X_y=True)


def _models() -> dict[str, Any]:
    """They vary as users' models do: strong and weak, over-confident, and with scores that tie."""
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.naive_bayes import GaussianNB
    from sklearn.neural_network import MLPClassifier

    return {
        "logistic": LogisticRegression(),
        "network": MLPClassifier(128, max_iter=80, random_state=0),
        "forest": RandomForestClassifier(30, random_state=0),
        "bayes": GaussianNB(),
    }
