"""Where a classifier is likely to be wrong, judged without labels."""

import math

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from alframe.data.pool import Pool, mass_elsewhere
from alframe.randomness import make_generator
from alframe.stats.ranks import Ranks, factorize
from alframe.tensors import row_blocks

COPY_TRUST = 0.6  # a smooth copy knows less than a second model: it helps a rough model, and blurs a good one
LANDMARKS, FITTING_ROWS = 256, 8192  # bound the copy's cost, at 32 rows a coefficient


def pooled_error_probability(pool: Pool) -> Tensor:
    """(N,) the model's own error probability, after hearing the helper and the rows nearby in features."""
    own = pool.error_probability
    if pool.features is not None:
        opinion, trust = neighbours_opinion(pool, pool.features)
        own = merge(own, opinion, COPY_TRUST * trust)
    if pool.helper_probs is not None:
        trust = agreement(pool.helper_probs.max(1).indices, pool.predictions)
        own = merge(own, mass_elsewhere(pool.helper_probs, pool.predictions), trust)
    return own


def prior_error_prob(predicted: Tensor, ranks: Ranks | None = None) -> Tensor:
    """A cautious chance of error for each row, from its predicted error probability.

    Models are over-confident, so most of it comes from the rank of that, on a curve that rises
    with the pool's mean. Rows that tie get more, since a tie hides whatever sets them apart.
    docs/methods.md says how the constants were chosen and checked.
    """
    middle, tied = (ranks := ranks or Ranks.of(predicted)).spans()
    normal_score = torch.special.ndtri(middle, out=middle)
    by_rank = normal_score.mul_(2.25).add_(1.1 * math.log(float(predicted.mean()) + 0.01) - 1).sigmoid_()
    return (
        ranks.unsorted(by_rank.add_(tied, alpha=0.03).add_(0.002)).add_(predicted, alpha=0.3).clamp_(max=0.95)
    )


def prior_miss_prob(predicted: Tensor, positives: int) -> Tensor:
    """The chance that a predicted negative is positive. It fades with rank, as fast as the class is rare.

    The constants are choices, not derived. They move only the draw and the bias of small cells.
    """
    middle, tied = (ranks := Ranks.of(-predicted)).spans()
    fade = 4 * len(predicted) / max(positives, float(predicted.sum()), 1)
    by_rank = 0.3 / ((1 + fade * middle) ** 2 - (fade * tied / 2) ** 2)  # the mean of 0.3 / (1 + fade r)^2
    return (0.5 * predicted + ranks.unsorted(by_rank)).clamp(max=0.95)


def deviation(prob: Tensor) -> Tensor:
    """The standard deviation of an event, which is never trusted to be more likely than not."""
    capped = prob.clamp(max=0.5)
    return capped.addcmul_(capped, capped, value=-1).sqrt_()


def merge(own: Tensor, other: Tensor, trust: float) -> Tensor:
    """The mean of two probabilities in log-odds, in which `other` counts for half if it is fully trusted."""
    if trust < 0.05:
        return own

    def log_odds(prob: Tensor) -> Tensor:
        return ((prob + 1e-4) / (1 - prob + 1e-4)).log()

    return torch.lerp(log_odds(own), log_odds(other), trust / 2).sigmoid()


def agreement(votes: Tensor, predictions: Tensor) -> float:
    """Cohen's kappa. A second opinion that agrees with the model no more than by luck is noise."""
    classes = int(max(votes.max(), predictions.max())) + 1
    shares = [column.bincount(minlength=classes).double() / len(column) for column in (votes, predictions)]
    luck = float(shares[0] @ shares[1])
    return (float((votes == predictions).double().mean()) - luck) / max(1 - luck, 1e-12)


def neighbours_opinion(pool: Pool, features: Tensor) -> tuple[Tensor, float]:
    """The error probability of a smooth copy of the model, and how far to trust it.

    The copy is a kernel ridge regression from the features to the model's own outputs. Where the
    model departs from it, the model disagrees with what it says of similar rows, and is often wrong.
    """
    known, predictions = factorize(pool.predictions)
    sample = torch.randperm(len(features), generator=make_generator(0))[:FITTING_ROWS]
    centre = features[sample].mean(0)
    landmarks = features[sample[: min(LANDMARKS, len(sample) // 4 + 1)]] - centre
    width = 2 * landmarks.square().sum(1).mean().clamp(min=1e-30)

    def similarities(part: Tensor) -> Tensor:
        return torch.cdist(part - centre, landmarks).square_().div_(-width).exp_().cpu()

    design = similarities(features[sample]).double()
    if pool.class_scores is None:
        targets = one_hot(predictions[sample], len(known))
    else:
        targets = pool.require_probs("a smooth copy", sample)[:, known]
    design_mean, target_mean = design.mean(0), targets.double().mean(0)
    design -= design_mean
    gram = design.T @ design
    gram.diagonal().add_(1e-5 * gram.diagonal().mean() + 1e-12)
    slopes = torch.linalg.solve(gram, design.T @ targets.double())

    error_probs, votes = [], []
    for part, predicted in row_blocks(LANDMARKS, features, predictions):
        fitted = (similarities(part) - design_mean) @ slopes + target_mean
        error_probs.append(mass_elsewhere((8 * fitted).softmax(1), predicted))
        votes.append(fitted.argmax(1))
    return torch.cat(error_probs), agreement(torch.cat(votes), predictions)
