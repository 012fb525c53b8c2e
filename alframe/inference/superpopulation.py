"""From an interval for the pool, to one for the population that the pool was drawn from."""

import math
from dataclasses import replace

import torch

from alframe.data import Pool, Sample
from alframe.inference.estimate import EXACT, GUARANTEED, Estimate
from alframe.inference.interval import interval
from alframe.metrics import Metric

ANYTIME = "The part of the interval that is due to the labels holds at every number of them at once."
POPULATION = (
    "It describes the population from which the pool's {} were drawn independently, as future data would be. "
    "The pool's own sampling error is added approximately."
)


def for_population(found: Estimate, metric: Metric, pool: Pool, sample: Sample, level: float) -> Estimate:
    """Any estimator's interval for the pool, widened by the pool's own sampling error.

    That error is what resampling the whole of each weight, by cluster, adds to resampling its free part. The
    two are uncorrelated, so each end's distances add in squares (Zou and Donner 2008).
    """
    value, low, high = float(found.value), float(found.low), float(found.high)
    if math.isnan(value) or math.isnan(low):
        return found
    of_pool = replace(sample, strata=torch.zeros_like(sample.strata))
    clusters = None if pool.clusters is None else pool.clusters[sample.rows]
    whole = replace(of_pool, fixed=torch.zeros_like(sample.fixed), clusters=clusters)
    inner, outer = (interval(metric, pool, one, level) for one in (of_pool, whole))
    centre, ends = float(inner.value), []
    for own, near, far in ((low, inner.low, outer.low), (high, inner.high, outer.high)):
        added = math.inf if math.isinf(far) else max(float(far - centre) ** 2 - float(near - centre) ** 2, 0)
        ends.append(math.sqrt((own - value) ** 2 + added))
    basis = found.assumes.replace(EXACT, "Every row that matters is labelled.").replace(GUARANTEED, ANYTIME)
    said = POPULATION.format("rows" if clusters is None else "clusters")
    least, most = metric.bounds
    return Estimate(
        value, max(value - ends[0], least), min(value + ends[1], most), f"{basis} {said}", found.warnings
    )
