"""The time of 100 picks from 200,000 x 384 by the coverage strategies, over that of one `x @ x[:500].T`.

python scripts/bench_coverage.py
"""

import time
from collections.abc import Callable
from functools import partial

import torch

from alframe import Estimate, History, Loop, Pool, QueryStrategy, RiskEstimator, Task
from alframe.learners import TorchLearner
from alframe.oracles import StoredLabels
from alframe.strategies import MaxHerding, Uncertainty, UncertaintyHerding


class Count(RiskEstimator):
    def estimate(self, task: Task, history: History) -> Estimate:
        return Estimate(len(history))


def seconds(work: Callable[[], object]) -> float:
    """The least CPU time of three."""
    times = []
    for _ in range(3):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def run(strategy: QueryStrategy) -> None:
    Loop(task, strategy, Count()).run(StoredLabels(x[:, :10].argmax(1)), 100)


if __name__ == "__main__":
    torch.manual_seed(0)
    x, learner = torch.randn(200_000, 384), TorchLearner(torch.nn.Linear(384, 10), epochs=10)
    task, product = Task(Pool(features=x, classes=range(10))), seconds(lambda: x @ x[:500].T)
    print(f"one product: {product:.2f} s")
    for name, strategy in {
        "max_herding": MaxHerding(),
        "uncertainty_herding, 10 and then 90": UncertaintyHerding(learner, batch_size=90),
        "uncertainty_herding, rounds of 10": UncertaintyHerding(learner, batch_size=10),
        "uncertainty_herding, default rounds": UncertaintyHerding(learner),
        "margin sampling, default rounds": Uncertainty(learner),
    }.items():
        print(f"{name:40}{seconds(partial(run, strategy)) / product:.2f} products", flush=True)
