"""A weighted mean of the losses, with weights from a kernel."""

from alframe.core import Draw, Estimate, History, RiskEstimator, Task
from alframe.data.coordinates import coordinates
from alframe.inference.estimate import EXACT
from alframe.kernels.discrepancy import integrate
from alframe.kernels.kernel import Kernel
from alframe.tensors import check_positive


class KernelQuadrature(RiskEstimator):
    """Weighs the labelled rows so that they resemble the pool as closely as the kernel can tell.

    It gains much where the loss is smooth in a few features. Where the loss is noisy, as a 0-1 loss is,
    it stays near the plain mean. It has no interval.

    Args:
        kernel, bandwidth, degree, whiten: as for `alframe.herd`.
        ridge: the variance of the loss's noise over that of its smooth part. More gives more equal
            weights. By default it is inferred from the labelled losses.
    """

    draws = frozenset({Draw.UNIFORM, Draw.DETERMINISTIC})

    def __init__(
        self,
        kernel: str = "rbf",
        bandwidth: float | None = None,
        degree: int = 3,
        whiten: bool = False,
        ridge: float | None = None,
    ) -> None:
        self.kernel = Kernel(kernel, bandwidth, degree, whiten)
        self.ridge = None if ridge is None else check_positive(ridge, "ridge")

    def check(self, task: Task) -> None:
        task.loss.check(task.pool)

    def estimate(self, task: Task, history: History) -> Estimate:
        losses = task.losses(history)
        if len(losses) == len(task.pool):
            value = float(losses.mean())
            return Estimate(value, value, value, EXACT)
        features = coordinates(task.pool, task.metric.regression)
        total = integrate(features, history.rows, losses, self.kernel, self.ridge)
        # Weights can be negative, and so carry the sum past what the metric allows.
        value = float(total.clamp(*task.metric.bounds))
        return Estimate(value, assumes="There is no interval: the weights assume that like rows score alike.")
