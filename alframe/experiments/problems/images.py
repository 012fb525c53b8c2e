"""torchvision's MNIST and Fashion-MNIST, loaded safely by many jobs at once."""

import gzip
import io
import zlib
from contextlib import redirect_stdout
from pathlib import Path
from typing import NamedTuple

import numpy as np

from alframe.atomic import replacing
from alframe.errors import InputError, choose
from alframe.experiments.cache import locked

DATASETS = {"mnist": "MNIST", "fashion_mnist": "FashionMNIST"}
FILES = [f"{part}-{kind}-ubyte" for part in ("train", "t10k") for kind in ("images-idx3", "labels-idx1")]
TRAIN_ROWS, TEST_ROWS, PIXELS, CLASSES = 60_000, 10_000, 784, 10


class Images(NamedTuple):
    """(N, D) float32 pixels in [0, 1], and their (N,) labels."""

    pixels: np.ndarray
    labels: np.ndarray


class ImageFiles:
    """A data set's files under `data_dir`, and a folder for what is computed from them."""

    def __init__(self, dataset: str, data_dir: str, cache_dir: str) -> None:
        self.name = choose(DATASETS, dataset, "problem.dataset")
        self.root, self.cache = Path(str(data_dir)).expanduser(), Path(str(cache_dir)).expanduser()
        self.raw = self.root / self.name / "raw"

    def load(self, train_rows: int) -> tuple[Images, Images]:
        """The first `train_rows` training images, and the test images."""
        from torchvision import datasets  # takes a second, which other problems need not wait for

        with locked(self.cache / self.name), redirect_stdout(io.StringIO()):
            try:
                self._unpack()
                read = getattr(datasets, self.name)
                train, test = (read(self.root, train=part, download=True) for part in (True, False))
            except (AssertionError, EOFError, OSError, RuntimeError, ValueError, zlib.error) as error:
                cause = str(error).partition("\n")[0].rstrip(":")
                raise InputError(
                    f"{self.name} could not be read or downloaded ({cause}): put "
                    f"{', '.join(name + '.gz' for name in FILES)} in {self.raw.resolve()}, or set data_dir"
                ) from error
        if train_rows > len(train):
            raise InputError(f"{self.raw} holds {len(train)} training images, not the {train_rows} asked for")
        return (
            Images((train.data[:train_rows].flatten(1) / 255).numpy(), train.targets[:train_rows].numpy()),
            Images((test.data.flatten(1) / 255).numpy(), test.targets.numpy()),
        )

    def _unpack(self) -> None:
        # torchvision would go to the network for an archive that was repacked, as Debian's are.
        for name in FILES:
            if (self.raw / f"{name}.gz").exists() and not (self.raw / name).exists():
                with replacing(self.raw / name) as path:
                    path.write_bytes(gzip.decompress((self.raw / f"{name}.gz").read_bytes()))
