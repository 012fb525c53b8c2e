"""Where a classifier is likely to be wrong, judged without labels."""

import math

import torch
from torch import Tensor

from alframe.randomness import make_generator
from alframe.stats.ranks import rank_span
from alframe.tensors import row_blocks

LANDMARKS = 256
FITTING_ROWS = 8192


def mass_elsewhere(probs: Tensor, classes: Tensor) -> Tensor:
    """Each row's probability outside its one or more `classes`; 1 - max would round to zero."""
    blocks = row_blocks(probs.shape[1], probs, classes.reshape(len(probs), -1))
    return torch.cat([part.scatter(1, kept, 0.0).sum(1) for part, kept in blocks]).double().clamp_(max=1)


def error_chance(doubt: Tensor) -> Tensor:
    """A cautious chance of error for each row.

    Models are over-confident, so most of it comes from the rank of the doubt, on a curve that rises
    with the pool's mean doubt. Rows that tie get more, since a tie hides whatever sets them apart.
    docs/methods.md says how the constants were chosen and checked.
    """
    below, tied = rank_span(doubt)
    normal_score = torch.special.ndtri(below.add_(tied, alpha=0.5))
    by_rank = normal_score.mul_(2.25).add_(1.1 * math.log(float(doubt.mean()) + 0.01) - 1).sigmoid_()
    return by_rank.add_(doubt, alpha=0.3).add_(tied, alpha=0.03).add_(0.002).clamp_(max=0.95)


def deviation(chance: Tensor) -> Tensor:
    """The standard deviation of an event, which is never trusted to be more likely than not."""
    capped = chance.clamp(max=0.5)
    return capped.mul_(1 - capped).sqrt_()


def merge(doubt: Tensor, other: Tensor, trust: float) -> Tensor:
    """The mean of two doubts in log-odds, in which `other` counts for half if it is fully trusted."""
    if trust < 0.05:
        return doubt

    def log_odds(chance: Tensor) -> Tensor:
        return ((chance + 1e-4) / (1 - chance + 1e-4)).log()

    return torch.lerp(log_odds(doubt), log_odds(other), trust / 2).sigmoid()


def agreement(votes: Tensor, predictions: Tensor) -> float:
    """Cohen's kappa. A second opinion that agrees with the model no more than by luck is noise."""
    classes = int(max(votes.max(), predictions.max())) + 1
    shares = [column.bincount(minlength=classes).double() / len(column) for column in (votes, predictions)]
    luck = float(shares[0] @ shares[1])
    return (float((votes == predictions).double().mean()) - luck) / max(1 - luck, 1e-12)


def neighbours_opinion(features: Tensor, predictions: Tensor, probs: Tensor | None) -> tuple[Tensor, float]:
    """The doubt of a smooth copy of the model, and how far to trust it.

    The copy is a kernel ridge regression from the features to the model's own outputs. Where the
    model departs from it, the model disagrees with what it says of similar rows, and is often wrong.
    """
    known, predictions = predictions.unique(return_inverse=True)
    sample = torch.randperm(len(features), generator=make_generator(0))[:FITTING_ROWS]
    centre = features[sample].mean(0)
    landmarks = features[sample[: min(LANDMARKS, len(sample) // 4 + 1)]] - centre
    width = 2 * landmarks.square().sum(1).mean().clamp(min=1e-30)

    def similarities(part: Tensor) -> Tensor:
        return torch.cdist(part - centre, landmarks).square_().div_(-width).exp_().cpu()

    design = similarities(features[sample]).double()
    targets = torch.eye(len(known))[predictions[sample]] if probs is None else probs[sample][:, known]
    design_mean, target_mean = design.mean(0), targets.double().mean(0)
    design -= design_mean
    gram = design.T @ design
    gram.diagonal().add_(1e-5 * gram.diagonal().mean() + 1e-12)
    slopes = torch.linalg.solve(gram, design.T @ targets.double())

    doubts, votes = [], []
    for part, predicted in row_blocks(LANDMARKS, features, predictions):
        fitted = (similarities(part) - design_mean) @ slopes + target_mean
        doubts.append(mass_elsewhere((8 * fitted).softmax(1), predicted))
        votes.append(fitted.argmax(1))
    return torch.cat(doubts), agreement(torch.cat(votes), predictions)
