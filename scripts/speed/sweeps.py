"""Experiments through Hydra. A command is timed whole, with its start-up, tables and plots."""

import contextlib
import gzip
import io
import shutil
import struct
from functools import partial
from pathlib import Path

import numpy as np

from speed import Job, alframe, case, python, seconds, sort_of

IMPORT_TORCH = partial(python, "import torch")
MORE = 200  # replicates, over which the cost of one more is averaged
OWN = """
import torch
from alframe.experiments.bundled import digits_test

def images(rows):
    inputs, labels = digits_test()[torch.randint(997, (rows,))]
    return torch.utils.data.TensorDataset(inputs + 0.3 * torch.randn_like(inputs), labels)
"""


def clear() -> None:
    shutil.rmtree("out", ignore_errors=True)


def command(keys: str) -> Job:
    return Job(partial(alframe, *keys.split(), "hydra.run.dir=out"), IMPORT_TORCH, "import torch", 0, clear)


def imported(keys: str) -> None:
    """The command in this process, so that only its first run pays for the imports."""
    from alframe import cli

    clear()
    with contextlib.redirect_stdout(io.StringIO()):
        if status := cli.main([*keys.split(), "hydra.run.dir=out"]):
            raise SystemExit(status)


def save_pool(rows: int, name: str = "pool.npz", seed: int = 0) -> str:
    """An over-confident classifier of ten classes. Every seed has the same labels."""
    labels = np.random.default_rng(0).integers(10, size=rows)
    logits = np.random.default_rng([1, seed]).normal(size=(rows, 10)) + 2.6 * np.eye(10)[labels]
    Path(name).parent.mkdir(exist_ok=True)
    np.savez(name, logits=3 * logits.astype(np.float32), labels=labels)
    return name


def save_images() -> None:
    """Noisy patterns under MNIST's names, with 12,000 rows in each part."""
    random, raw = np.random.default_rng(0), Path("data/MNIST/raw")
    patterns = random.random((10, 28, 28))
    raw.mkdir(parents=True)
    for part in ("train", "t10k"):
        labels = random.integers(10, size=12_000)
        images = 35 * patterns[labels] + 220 * random.random((len(labels), 28, 28))
        for kind, array in (("images-idx3", images), ("labels-idx1", labels)):
            header = struct.pack(f">{array.ndim + 1}I", 0x800 + array.ndim, *array.shape)
            (raw / f"{part}-{kind}-ubyte.gz").write_bytes(
                gzip.compress(header + array.astype("B").tobytes(), 1)
            )


@case((10_000, "4 checkpoints"), (10_000, "1 checkpoint"), (100_000, "4 checkpoints"))
def replicate(size: tuple[int, str]) -> Job:
    """The seconds are those of `MORE` replicates with their baselines, without the rest of the job."""
    from alframe.experiments.method import Method
    from alframe.experiments.problems.predictions import PredictionsFile
    from alframe.experiments.runner import Experiment

    (rows, points), sort = size, sort_of(size[0])
    problem = PredictionsFile(save_pool(rows), None, None, "cpu")
    experiment = Experiment(problem, Method(None, None), None, 100, MORE, checkpoints=int(points[0]))
    return Job(
        lambda: (experiment.run(), experiment.baseline().run()),
        lambda: [sort().size for _ in range(MORE)],
        "sort, for each replicate",
    )


@case("random", "boundary_sgd", "boundary_refit")
def shared_loop(strategy: str) -> Job:
    keys = f"experiment=sphere strategy={strategy}"
    seconds(one := partial(imported, f"{keys} replicates=1"))
    return Job(partial(imported, f"{keys} replicates=100"), one, "job of 1 replicate, not 100")


@case("show the keys", "one replicate")
def start_up(what: str) -> Job:
    return command(
        "--cfg job" if what == "show the keys" else "experiment=cube problem.size=200 replicates=1"
    )


@case(10_000, 100_000, 1_000_000)
def pool(rows: int) -> Job:
    return command(f"experiment=pool problem.path={save_pool(rows)}")


@case(2, 20)
def suite(pools: int) -> Job:
    for seed in range(pools):
        save_pool(10_000, f"pools/{seed}.npz", seed)
    return command("experiment=suite problem.paths=pools")


@case(1000, 10_000)
def sphere(budget: int) -> Job:
    return command(f"experiment=sphere {budget=}")


@case(10_000, 100_000)
def cube(rows: int) -> Job:
    return command(f"experiment=cube problem.size={rows}")


@case("digits", "mnist")
def svm(name: str) -> Job:
    """The SVM of `mnist` is fitted beforehand, as it is for every job but the first."""
    if name == "mnist":
        save_images()
        imported("experiment=mnist problem.train_size=2000 replicates=1")
    return command(f"experiment={name}" + " problem.train_size=2000" * (name == "mnist"))


@case(800, 8000)
def learning(rows: int) -> Job:
    Path("own.py").write_text(OWN)
    return command(f"experiment=learning replicates=1 train._target_=own.images +train.rows={rows}")


@case(1000, 10_000)
def mnist_learning(rows: int) -> Job:
    save_images()
    return command(f"experiment=mnist_learning replicates=2 problem.size={rows}")


@case(10_000, 100_000)
def model(rows: int) -> Job:
    Path("own.py").write_text(OWN)
    return command(f"experiment=model test._target_=own.images +test.rows={rows}")


@case(10_000, 100_000)
def judges(rows: int) -> Job:
    random = np.random.default_rng(0)
    human = random.integers(1, 6, rows)
    np.savez(
        "rated.npz", human=human, judges=human[:, None] + random.normal(0, 1.5, (rows, 5)), bounds=[1, 5]
    )
    return command("experiment=judges problem.path=rated.npz")


@case((1000, 100), (10_000, 100))
def benchmark(shape: tuple[int, int]) -> Job:
    random = np.random.default_rng(0)
    ease, skill = random.normal(0, 2, (shape[0], 1)), random.normal(size=shape[1])
    np.savez("results.npz", correct=ease + skill > random.logistic(size=shape))
    return command("experiment=benchmark problem.path=results.npz")


@case((10_000, 4), (100_000, 4))
def choose(shape: tuple[int, int]) -> Job:
    paths = [save_pool(shape[0], f"models/{seed}.npz", seed) for seed in range(shape[1])]
    return command(f"experiment=choose problem.paths=[{','.join(paths)}]")


@case(10_000, 100_000)
def threshold(rows: int) -> Job:
    return command(f"experiment=threshold problem.paths={save_pool(rows)}")


def sweep_keys(jobs: int) -> str:
    dims = ",".join(map(str, range(2, 2 + jobs)))
    return f"-m experiment=cube problem.size=200 replicates=1 problem.dim={dims}"


@case(2, 20)
def multirun(jobs: int) -> Job:
    """Of jobs so small that Hydra, the tables and the plots are all that they cost."""
    return command(sweep_keys(jobs))


@case(2, 20)
def resume(jobs: int) -> Job:
    imported(sweep_keys(jobs))
    job = command(f"{sweep_keys(jobs)} resume=true")
    return Job(job.work, job.yardstick, job.against)
