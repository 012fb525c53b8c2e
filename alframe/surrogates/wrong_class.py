"""A classifier's mistakes among several classes: which class is true instead, and which occur at all."""

import torch
from torch import Tensor

from alframe.data import Pool, Sample
from alframe.randomness import uniform
from alframe.surrogates.confidence import error_chance, pooled_error_probability, rival_odds
from alframe.surrogates.mistakes import Mistakes, happen, spread_picks
from alframe.tensors import row_blocks

# These priors are choices, not derived; scripts/bench_metrics.py measures the coverage that they give.
ANY_CLASS = 0.1  # the share of mistakes whose true class has nothing to do with the model's probabilities
PULL = 2  # a class's own mistakes and the model's odds on it count equally at this many
RARE = 0.25  # a class that is predicted less than this share of an even split may have no true row
NAMED_ODDS = 0.25  # how much being predicted at all lowers the odds of that
COMMON_ODDS = 0.01  # and being predicted more often, so that it takes several wrong rows to be doubted


class WrongClass(Mistakes):
    """One event a row: its label is not the predicted class."""

    def __init__(self, pool: Pool) -> None:
        super().__init__(pool)
        self.score = pooled_error_probability(pool)
        self.predicted, self.chance = self.score[:, None], error_chance(self.score)[:, None]
        self.side = torch.zeros_like(self.chance, dtype=torch.bool)
        self.kind = pool.predictions.unique(return_inverse=True)[1][:, None]

    def made(self, sample: Sample) -> Tensor:
        return (sample.labels != self.pool.predictions[sample.rows])[:, None]

    def telling(self, sample: Sample) -> Tensor:
        """A row said to be of an absent class had to be wrong, which says nothing of the other rows."""
        posterior, absence = self._absence(sample)
        said = torch.searchsorted(self._classes(sample.labels), self.pool.predictions[sample.rows])
        return 1 - (posterior @ absence)[said, None]

    def wrong_labels(self, generator: torch.Generator) -> Tensor:
        classes = self._classes(self.pool.predictions[:0])
        return classes[self._rivals(classes, torch.arange(len(self.pool)), generator)]

    def imagine(self, sample: Sample, rows: Tensor, chances: Tensor, generator: torch.Generator) -> Tensor:
        classes = self._classes(sample.labels)
        said, true = (torch.searchsorted(classes, codes) for codes in (self.pool.predictions, sample.labels))
        posterior, absence = self._absence(sample)
        absent = happen(absence[posterior.multinomial(len(chances), True, generator=generator)], generator)
        wrong = happen(chances, generator)[..., 0] | absent[:, said[rows]]

        # Each mistake takes one of its row's rivals, by how often the labels have shown that class instead.
        erred = self.made(sample)[:, 0]
        found = true[erred].bincount(minlength=len(classes))
        expected = self._odds(classes, sample.rows[erred]).sum(0)
        shape, normal = PULL + found, torch.special.ndtri(uniform(generator, *absent.shape))
        # Gamma variates, by Wilson and Hilferty's cube.
        gammas = shape * (1 - 1 / (9 * shape) + normal / (3 * shape.sqrt())).clamp(min=0.1) ** 3
        pull = (gammas / (PULL + expected)).masked_fill(absent, 0)
        replicate, place = wrong.nonzero().T
        rivals = self._rivals(classes, rows, generator).T[place]
        odds = pull[replicate[:, None], rivals]
        picked = rivals.gather(1, spread_picks(odds, 1, generator).T)[:, 0]
        labels = said[rows].repeat(len(chances), 1)
        labels[replicate, place] = picked.where(odds.any(1), true.mode().values)

        # A class that occurs, though no label or prediction says where, gets one of the most doubtful rows.
        placed = torch.cat([true, said[rows]]).bincount(minlength=len(classes)) > 0
        unplaced = (~placed).nonzero()[: len(rows), 0]
        places = self.score[rows].topk(len(unplaced)).indices
        labels[:, places] = labels[:, places].where(absent[:, unplaced], unplaced)
        return classes[labels]

    def _classes(self, labels: Tensor) -> Tensor:
        """Sorted codes. Where the pool names no classes, there may be one more than those met."""
        if self.pool.classes is not None:
            return torch.arange(max(2, len(self.pool.classes)))
        met = torch.cat([self.pool.predictions, labels]).unique()
        return torch.cat([met, met[-1:] + 1])

    def _odds(self, classes: Tensor, rows: Tensor) -> Tensor:
        """(n, C) the chance of each class, if the row's prediction is wrong."""
        said = torch.searchsorted(classes, self.pool.predictions[rows])[:, None]
        even = torch.full((len(rows), len(classes)), 1 / (len(classes) - 1), dtype=torch.float64)
        even.scatter_(1, said, 0)
        if self.pool.probs is None:
            return even
        odds = rival_odds(self.pool.probs[rows], said)
        return torch.lerp(odds / odds.sum(1, keepdim=True), even, ANY_CLASS)

    def _rivals(self, classes: Tensor, rows: Tensor, generator: torch.Generator) -> Tensor:
        blocks = (self._odds(classes, part) for (part,) in row_blocks(len(classes), rows))
        return torch.cat([spread_picks(odds, self.rivals, generator) for odds in blocks], dim=1)

    def _absence(self, sample: Sample) -> tuple[Tensor, Tensor]:
        """Which classes have no true row at all. That turns a macro score's term on or off.

        Rarely predicted classes are absent at one unknown rate, which those that have turned up inform.
        Returns the (32,) posterior of that rate, and at each rate the (32, C) chances of absence.
        """
        classes = self._classes(sample.labels)
        said, count = torch.searchsorted(classes, self.pool.predictions), len(classes)
        predicted, seen = said.bincount(minlength=count), torch.isin(classes, sample.labels)
        rare = predicted < RARE * len(said) / count
        # If a class is absent, it was no bad luck that each labelled row said to be of it is not.
        luck = said[sample.rows].bincount(self.chance[sample.rows, 0].log(), count).clamp(min=-30).exp()
        odds = torch.where(predicted > 0, NAMED_ODDS, 1) * torch.where(rare, 1, COMMON_ODDS)
        if self.pool.classes is None:  # the last is no class that anyone has named or met
            odds[-1] /= NAMED_ODDS
        evidence = ~seen * odds / luck
        rates = 1 - ((torch.arange(32, dtype=torch.float64)[:, None] + 0.5) / 32) ** 2  # Beta(1, 1/2)
        likelihood = rates * evidence + (1 - rates)
        posterior = likelihood[:, rare].log().sum(1).softmax(0)
        return posterior, torch.where(rare, rates * evidence / likelihood, evidence / (1 + evidence))
