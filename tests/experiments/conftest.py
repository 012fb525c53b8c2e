import gzip
import shlex
import struct
import sys
from types import SimpleNamespace
from urllib.error import URLError

import numpy as np
import pandas as pd
import pytest
import torch
from matplotlib.figure import Figure
from sklearn.datasets import load_digits

from alframe.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command line in an empty folder, with its output in `out`. Plots are laid out, but not drawn."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(Figure, "savefig", lambda self, path, **_: path.touch())
    threads = torch.get_num_threads()

    def run(command, out="out"):
        status = main([*shlex.split(command), f"hydra.run.dir={out}"])
        printed, folder = capsys.readouterr(), tmp_path / out
        return SimpleNamespace(
            status=status,
            out=printed.out,
            err=printed.err,
            folder=folder,
            results=lambda job="": pd.read_csv(folder / str(job) / "results.csv"),
            summary=lambda: pd.read_csv(folder / "summary.csv"),
        )

    yield run
    torch.set_num_threads(threads)


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    def refuse(*_, **__):
        raise URLError("no network")

    monkeypatch.setattr("urllib.request.urlopen", refuse)


@pytest.fixture
def small_mnist(tmp_path):
    """scikit-learn's digits in MNIST's format, under data/: 300 training and 200 test images."""
    digits = load_digits()
    images = np.pad(digits.images * 15, ((0, 0), (10, 10), (10, 10))).astype(np.uint8)
    for name, shift in (("MNIST", 0), ("FashionMNIST", 500)):
        raw = tmp_path / "data" / name / "raw"
        raw.mkdir(parents=True)
        for part, rows in (("train", shift + np.arange(300)), ("t10k", shift + np.arange(300, 500))):
            for kind, array in (("images-idx3", images), ("labels-idx1", digits.target.astype(np.uint8))):
                header = struct.pack(f">{array.ndim + 1}I", 0x800 + array.ndim, *array[rows].shape)
                (raw / f"{part}-{kind}-ubyte.gz").write_bytes(gzip.compress(header + array[rows].tobytes()))
    return tmp_path / "data"
