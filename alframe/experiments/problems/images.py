"""torchvision's MNIST and Fashion-MNIST, loaded safely by many jobs at once."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from filelock import FileLock

from alframe.atomic import replacing
from alframe.errors import InputError, choose

DATASETS = {"mnist": "MNIST", "fashion_mnist": "FashionMNIST"}
FILES = [f"{part}-{kind}-ubyte" for part in ("train", "t10k") for kind in ("images-idx3", "labels-idx1")]
TRAIN_ROWS, TEST_ROWS, PIXELS, CLASSES = 60_000, 10_000, 784, 10


@dataclass(frozen=True, eq=False)
class Images:
    """(N, D) float32 pixels in [0, 1], and their (N,) labels."""

    pixels: np.ndarray
    labels: np.ndarray


class ImageFolder:
    """A dataset's files under `data_dir`, and a folder for what is computed from them."""

    def __init__(self, dataset: str, data_dir: str, cache_dir: str) -> None:
        self.name = choose(DATASETS, dataset, "problem.dataset")
        self.root, self.cache = Path(str(data_dir)).expanduser(), Path(str(cache_dir)).expanduser()

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Keeps other jobs out, so that files are fetched once and a model is fitted once."""
        try:
            self.cache.mkdir(parents=True, exist_ok=True)
            held = FileLock(self.cache / f"{self.name}.lock").acquire()
        except OSError as error:
            raise InputError(f"cannot write to {self.cache}: set cache_dir to a writable folder") from error
        with held:
            yield

    def load(self, train_rows: int) -> tuple[Images, Images]:
        """The first `train_rows` training images, and the test images."""
        from torchvision import datasets  # takes a second, which other problems need not wait for

        raw = self.root / self.name / "raw"
        with self.lock(), redirect_stdout(io.StringIO()):
            try:
                _unpack(raw)
                train, test = (
                    getattr(datasets, self.name)(self.root, train=part, download=True)
                    for part in (True, False)
                )
            except (AssertionError, EOFError, OSError, RuntimeError, ValueError, zlib.error) as error:
                cause = str(error).partition("\n")[0].rstrip(":")
                raise InputError(
                    f"{self.name} could not be read or downloaded ({cause}): "
                    f"put {', '.join(name + '.gz' for name in FILES)} in {raw.resolve()}, or set data_dir"
                ) from error
        if train_rows > len(train):
            raise InputError(f"{raw} holds {len(train)} training images, not the {train_rows} asked for")
        return (
            Images((train.data[:train_rows].flatten(1) / 255).numpy(), train.targets[:train_rows].numpy()),
            Images((test.data.flatten(1) / 255).numpy(), test.targets.numpy()),
        )


def _unpack(raw: Path) -> None:
    # torchvision would go to the network for an archive that was repacked, as Debian's are.
    for name in FILES:
        if (raw / f"{name}.gz").exists() and not (raw / name).exists():
            with replacing(raw / name) as path:
                path.write_bytes(gzip.decompress((raw / f"{name}.gz").read_bytes()))
