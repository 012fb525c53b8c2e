"""Coverage of the intervals in the confusion matrix, the table of classes and the reliability curve."""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scoring import print_row
from tqdm import trange

import alframe
from alframe.evaluation.diagnostics.per_class import SCORES
from alframe.oracles import StoredLabels

Cell = tuple[str, Any, float, float]  # an interval's kind, its key within that kind, and its ends


def counts(result: Any) -> Iterator[Cell]:
    matrix = result.confusion_matrix()
    for key, low in np.ndenumerate(matrix.low.to_numpy()):
        yield "confusion", key, low, matrix.high.iat[key]
    for name, points in result.reliability_curve().points.items():
        for score, low, high in zip(points.iloc[:, 0], points["low"], points["high"], strict=True):
            yield "reliability", (name, score), low, high


def classes(result: Any) -> Iterator[Cell]:
    for name, line in result.per_class().to_frame().iterrows():
        for score in SCORES:
            yield score, name, line[f"{score}_low"], line[f"{score}_high"]


PARTS = {"counts": (counts, ("confusion", "reliability")), "classes": (classes, SCORES)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("pools", nargs="+", type=Path, help="npz files of probs and labels")
    parser.add_argument("--budget", type=int, default=200)
    parser.add_argument("--repeats", type=int, default=400)
    args = parser.parse_args()

    cells, kinds = PARTS[args.part]
    print_row("pool", *kinds, header=True)
    for path in args.pools:
        arrays = np.load(path)
        labels = arrays["labels"]
        pool = alframe.Pool(probs=arrays["probs"], multilabel=labels.ndim == 2)
        oracle, metric = StoredLabels(labels), "f1_micro" if pool.multilabel else "error"
        census = alframe.evaluate(pool, oracle, len(pool), metric)
        # A cell that is empty in the pool is always covered, so it is left out.
        truth = {(kind, key): low for kind, key, low, high in cells(census) if 0 < low == high}
        held = defaultdict(list)
        for seed in trange(args.repeats, desc=path.stem, leave=False, disable=None):
            for kind, key, low, high in cells(alframe.evaluate(pool, oracle, args.budget, metric, seed=seed)):
                if (kind, key) in truth:
                    held[kind, key].append(low - 1e-9 <= truth[kind, key] <= high + 1e-9)
        shares = [[np.mean(runs) for (of, _), runs in held.items() if of == kind] for kind in kinds]
        print_row(path.stem, *(f"{np.mean(found):.2f} ({min(found):.2f})" for found in shares))


if __name__ == "__main__":
    main()
