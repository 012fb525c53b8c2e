"""Herding at the size of real embeddings: 500 picks from clustered unit vectors of 384 columns.

It exits with 1 if a figure misses its target. The part "scale" reads Linux's /proc and writes 2 GB of
temporary files, and the part "peers" needs the extra "peers".
"""

import argparse
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from bench_herding import coreax_run, goodpoints_kernel, timed
from scoring import print_row
from torch import Tensor
from torch.nn.functional import normalize

from alframe import herd
from alframe.kernels.features import median_distance
from alframe.kernels.gram import Gram
from alframe.kernels.kernel import Kernel
from alframe.kernels.means import mean_at

PICKS, COLUMNS, ROWS, MANY_ROWS, PEER_ROWS = 500, 384, 200_000, 1_000_000, 50_000
GOODPOINTS_PASSES = 200

Clock = Callable[[], float]
Figure = tuple[str, float, float, float]  # what it is, its value, and the least and most that it should be


def fill(table: Any) -> Any:
    """With unit vectors from fifty clusters of unequal size, each as wide as their centres are apart."""
    generator = torch.Generator().manual_seed(0)
    centres = torch.randn(50, COLUMNS, generator=generator)
    for block in torch.as_tensor(table).split(10_000):
        members = (50 * torch.rand(len(block), generator=generator) ** 2).long()
        block.copy_(normalize(centres[members] + torch.randn(block.shape, generator=generator)))
    return table


def excess(features: Tensor, picks: Tensor, reference: Tensor) -> float:
    """How far the squared MMD of `picks` lies above that of `reference`, over a random sample's expected one.

    The pool's own term of the squared MMD cancels, so the cost is linear.
    """
    gram = Gram(features, Kernel(), precision="double")
    first, second = (gram.among(rows).mean() - 2 * mean_at(gram, rows).mean() for rows in (picks, reference))
    variance = 1 - mean_at(gram, torch.arange(PICKS)).mean()  # the rows are in random order
    return float((first - second) / (variance * (1 / len(picks) - 1 / len(features))))


def status(field: str) -> int:
    return 1024 * int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0])


def extra_memory(path: Path, mapped: bool) -> float:
    """The peak above what a fresh process held before the call, a map's own pages aside, over the input."""
    features = np.load(path, mmap_mode="r" if mapped else None)
    herd(features[:100], 2)
    held, paged = status("VmRSS"), status("RssFile")
    herd(features, PICKS)
    return (status("VmHWM") - held - (status("RssFile") - paged)) / features.nbytes


def scale(clock: Clock) -> Iterator[Figure]:
    features = fill(torch.empty(ROWS, COLUMNS))
    product = timed(lambda: features @ features[:PICKS].T, clock)[0]
    seconds, picks = timed(partial(herd, features, PICKS), clock)
    yield f"time at 200,000 rows, {seconds:.2f} s, over one product's", seconds / product, 0, 3
    longer = herd(features, 600)  # past the first shortlist
    nested = torch.equal(herd(features, 100), picks[:100]) and torch.equal(longer[:PICKS], picks)
    yield "100, 500 and 600 picks nest (1 if so)", float(nested), 1, 1

    with TemporaryDirectory() as folder, ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:
        small, large = Path(folder, "small.npy"), Path(folder, "large.npy")
        np.save(small, features.numpy())
        yield "extra memory over the input", fresh.submit(extra_memory, small, False).result(), 0, 0.5
        same = torch.equal(herd(np.load(small, mmap_mode="r"), PICKS), picks)
        yield "a memory map gives the same picks (1 if so)", float(same), 1, 1
        fill(np.lib.format.open_memmap(large, "w+", np.float32, (MANY_ROWS, COLUMNS))).flush()
        many = timed(partial(herd, np.load(large, mmap_mode="r"), PICKS), clock)[0]
        yield f"time at a million mapped rows, {many:.2f} s, over that at 200,000", many / seconds, 0, 3
        yield "extra memory over that input", fresh.submit(extra_memory, large, True).result(), 0, 0.5


def quality(clock: Clock) -> Iterator[Figure]:
    features = fill(torch.empty(ROWS, COLUMNS))
    seconds, exact = timed(partial(herd, features, PICKS, exact=True), clock)
    what = f"squared MMD above that of exact=True, which takes {seconds:.0f} s, over a random sample's"
    yield what, excess(features, herd(features, PICKS), exact), -1, 0.05


def peers(clock: Clock) -> Iterator[Figure]:
    features = fill(torch.empty(PEER_ROWS, COLUMNS))
    bandwidth = median_distance(features)
    ours, picks = timed(partial(herd, features, PICKS, bandwidth), clock)
    seconds, theirs = timed(coreax_run(features, bandwidth, PICKS), clock)
    yield (
        f"coreax's time at 50,000 rows, {seconds:.0f} s, over ours, {ours:.2f} s",
        seconds / ours,
        200,
        np.inf,
    )
    yield (
        "squared MMD above coreax's, over a random sample's",
        excess(features, picks, torch.tensor(theirs).long()),
        -1,
        0.05,
    )

    # goodpoints makes one pass over the pool for each row and each pick, all alike, which takes many minutes.
    kernel, points = goodpoints_kernel(bandwidth), features.double().numpy()
    passes = timed(lambda: [kernel(point[None], points) for point in points[:GOODPOINTS_PASSES]], clock)[0]
    seconds = passes * (PEER_ROWS + PICKS) / GOODPOINTS_PASSES
    what = f"goodpoints' time, {seconds:.0f} s going by {GOODPOINTS_PASSES} of its passes, over ours"
    yield what, seconds / ours, 200, np.inf


def main() -> None:
    parts = {"scale": scale, "quality": quality, "peers": peers}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", action="append", choices=parts, help="by default, all")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, as suits a busy machine")
    args, missed = parser.parse_args(), False
    print_row("Figure", "Value", "Target", header=True)
    for part in args.part or parts:
        for what, value, least, most in parts[part](time.process_time if args.cpu else time.perf_counter):
            met = least <= value <= most
            missed |= not met
            target = f"at least {least}" if least > 0 else f"at most {most}"
            print_row(
                what, f"{value:.3g}" if value < 100 else f"{value:,.0f}", target + ", MISSED" * (not met)
            )
    sys.exit(missed)


if __name__ == "__main__":
    main()
