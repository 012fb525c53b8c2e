"""The default where the pool has proxies: the weighted estimate, corrected by a regression on them."""

from dataclasses import replace
from functools import partial

import numpy as np
import torch

from alframe.core import Estimate, History, Task
from alframe.data import Sample
from alframe.estimators.horvitz_thompson import HorvitzThompson
from alframe.inference import Control
from alframe.inference.regression import calibrate
from alframe.surrogates.proxies import proxy_features, require_proxies

CORRECTED = (
    "The value is corrected by a regression on the proxies, fitted to these labels, so the proxies need not "
    "be right. "
)


class Regression(HorvitzThompson):
    """Corrects for what the sample's proxies miss of the pool's, as far as the labels bear the proxies out.

    This is the generalised regression estimator of survey sampling, applied to each row's influence on the
    metric. Its bias shrinks faster than its standard error. The interval resamples the residuals.
    """

    def check(self, task: Task) -> None:
        require_proxies(task.pool)
        super().check(task)

    def estimate(self, task: Task, history: History) -> Estimate:
        found = super().estimate(task, history)
        return replace(found, assumes=CORRECTED + found.assumes) if found.low < found.high else found

    def control(self, task: Task, sample: Sample) -> Control | None:
        """A labelled row stands for itself, so the regression predicts only the others."""
        metric, free = task.metric, sample.free > 0
        # Where the draw left rows out, as where two models agree, the fit would not hold for those.
        if not (metric.smooth and task.surrogate.matters.all() and free.sum() > 2):
            return super().control(task, sample)
        size, weights = len(task.pool), sample.weights
        values = (metric.statistics if metric.linear else partial(metric.influence, weights=weights))(
            task.pool, sample.rows, sample.labels
        )
        features, others = proxy_features(task.pool)(sample.rows.numpy()), size - len(sample)
        shares, seen = (sample.free[free] / sample.free.sum()).numpy(), values[free].numpy()
        fit = calibrate(features[free.numpy()].astype(np.float64), seen, shares, -features.sum(0) / others)
        guesses = values.index_put((free,), torch.from_numpy(seen - fit.residuals))
        guesses = guesses.clamp(*metric.bounds) if metric.linear else guesses
        estimate = (float(values.sum()) + others * float(fit.weights @ seen)) / size
        return Control(guesses, estimate - float(weights @ (values - guesses) / weights.sum()))
