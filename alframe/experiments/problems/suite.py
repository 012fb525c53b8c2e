"""Many pools at once: a user's files, or the default suite."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from alframe.errors import InputError
from alframe.experiments.names import short_paths
from alframe.experiments.problems.predictions import PredictionsFile
from alframe.tables.formats import READERS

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
            from alframe.experiments.problems.default_suite import (
                default_pools,
            )  # scikit-learn is slow to load

            files = list(default_pools(None if datasets is None else _listed(datasets), data_dir, cache_dir))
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
