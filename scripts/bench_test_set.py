"""How well a herded test set scores the model that it was drawn for, and other models.

Each npz file holds one model's `probs` on the same rows, and their `labels`.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from scoring import print_row

from alframe import Pool, herd
from alframe.progress import progress


class Stored(torch.nn.Module):
    """A model whose input is a row's number."""

    def __init__(self, probs: np.ndarray) -> None:
        super().__init__()
        self.probs = torch.from_numpy(probs)

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        return self.probs[rows]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--labels", type=int, default=100)
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--weighted", action="store_true")
    args = parser.parse_args()
    probs, labels = (
        {path.stem: np.load(path)["probs"] for path in args.files},
        np.load(args.files[0])["labels"],
    )
    data = torch.utils.data.TensorDataset(torch.arange(len(labels)), torch.from_numpy(labels).long())

    print_row(
        "Drawn for", "Scored", "Error", "Mean score", "Plain mean", "Efficiency", "Coverage", header=True
    )
    for first in probs:
        pool = Pool(probs=probs[first])
        seeds = progress(range(args.runs), desc=first, leave=False)
        sets = [
            herd(pool, args.labels, seed=seed, weighted=args.weighted).with_labels(labels).with_data(data)
            for seed in seeds
        ]
        for name, table in probs.items():
            wrong, model = table.argmax(1) != labels, Stored(table)
            results = [one.score(model, outputs="probs") for one in progress(sets, desc=name, leave=False)]
            truth, values = float(wrong.mean()), np.array([result.value for result in results])
            plain = np.mean([wrong[one.indices].mean() for one in sets])
            random = wrong.var(ddof=1) * (1 / args.labels - 1 / len(labels))
            efficiency = random / np.mean((values - truth) ** 2)
            coverage = np.mean([result.low <= truth <= result.high for result in results])
            print_row(first, name, truth, values.mean(), plain, f"{efficiency:.1f}", coverage)


if __name__ == "__main__":
    main()
