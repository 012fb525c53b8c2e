"""A weighted mean of the losses, with weights from a kernel."""

from alframe.core import Draw, Estimate, History, RiskEstimator, Task
from alframe.kernels.coordinates import coordinates
from alframe.kernels.discrepancy import quadrature_weights
from alframe.kernels.kernel import Kernel, check_positive


class KernelQuadrature(RiskEstimator):
    """Weighs the labelled rows so that they resemble the pool as closely as the kernel can tell.

    It gains much where the loss is smooth in a few features, and loses to the plain mean where the loss
    is noisy, as a 0-1 loss is. It has no interval.

    Args:
        kernel, bandwidth, degree, whiten: as for `alframe.herd`.
        ridge: the share of the loss's variance that is taken for noise. More gives more equal weights.
    """

    draws = frozenset({Draw.UNIFORM, Draw.DETERMINISTIC})

    def __init__(
        self,
        kernel: str = "rbf",
        bandwidth: float | None = None,
        degree: int = 3,
        whiten: bool = False,
        ridge: float = 1e-6,
    ) -> None:
        self.kernel = Kernel(kernel, bandwidth, degree, whiten)
        self.ridge = check_positive(ridge, "ridge")

    def check(self, task: Task) -> None:
        task.loss.check(task.pool)

    def estimate(self, task: Task, history: History) -> Estimate:
        losses = task.losses(history)
        if len(losses) == len(task.pool):
            value = float(losses.mean())
            return Estimate(value, value, value, "Every row is labelled, so the value is exact.")
        features = coordinates(task.pool, task.metric.regression)
        weights = quadrature_weights(features, history.rows, self.kernel, self.ridge).cpu()
        # Weights can be negative, and so carry the sum past what the metric allows.
        value = float((weights @ losses).clamp(*task.metric.bounds))
        return Estimate(value, assumes="There is no interval: the weights assume a loss that is smooth.")
