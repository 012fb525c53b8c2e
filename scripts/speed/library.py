"""Evaluation, comparison and what follows from their results, through Python."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

import alframe
from alframe import Pool
from speed import Job, case, sort_of

Shape = tuple[int, int]
Oracle = Callable[[Tensor], Tensor]


def classifier(rows: int, classes: int) -> tuple[Tensor, Oracle]:
    """The logits of an over-confident model that is right some four times in five, and its oracle."""
    torch.manual_seed(0)
    truth = torch.randint(classes, (rows,))
    return logits_for(truth, classes), truth.__getitem__


def logits_for(truth: Tensor, classes: int) -> Tensor:
    logits = torch.randn(len(truth), classes)
    logits[torch.arange(len(truth)), truth] += 0.9 + (1.3 * torch.tensor(classes).log()).sqrt()
    return logits.mul_(3)


def models(rows: int, count: int) -> tuple[dict[str, Pool], Oracle]:
    logits, oracle = classifier(rows, 10)
    return {f"m{one}": Pool(logits=logits + torch.randn_like(logits)) for one in range(count)}, oracle


def evaluating(logits: Tensor, oracle: Oracle, budget: int = 100, **options: Any) -> Callable[[], Any]:
    return lambda: alframe.evaluate(Pool(logits=logits), oracle, budget, **options)


def in_sorts(shape: Shape, **options: Any) -> Job:
    logits, oracle = classifier(*shape)
    return Job(evaluating(logits, oracle, **options), sort_of(len(logits)), "sort", logits.nbytes)


def in_evaluations(rows: int, work: Callable[[Any, Oracle], object], budget: int = 300) -> Job:
    """What is asked of a result, against the evaluation that gave it."""
    logits, oracle = classifier(rows, 10)
    evaluation = evaluating(logits, oracle, budget)
    return Job(partial(work, evaluation(), oracle), evaluation, "evaluation")


@case((10_000, 10), (1_000_000, 10), (10_000_000, 10))
def evaluate(shape: Shape) -> Job:
    return in_sorts(shape)


@case((10_000, 10), (1_000_000, 10))
def many_labels(shape: Shape) -> Job:
    return in_sorts(shape, budget=shape[0] // 10)


@case((10_000, 10), (1_000_000, 10))
def stopping(shape: Shape) -> Job:
    return in_sorts(shape, budget=5000, precision=0.03)


@case((10_000, 10), (1_000_000, 10))
def cross_entropy(shape: Shape) -> Job:
    return in_sorts(shape, metric="cross_entropy")


@case((10_000, 10), (1_000_000, 10))
def ece(shape: Shape) -> Job:
    return in_sorts(shape, metric="ece")


@case((10_000, 2), (1_000_000, 2))
def roc_auc(shape: Shape) -> Job:
    return in_sorts(shape, metric="roc_auc")


def in_column_sorts(shape: Shape, metric: str) -> Job:
    logits, oracle = classifier(*shape)
    column = sort_of(shape[0])

    def every_column() -> None:
        for _ in range(shape[1]):
            column()

    return Job(evaluating(logits, oracle, metric=metric), every_column, "sort of every column", logits.nbytes)


@case((10_000, 100), (100_000, 100), (100_000, 1000))
def f1_macro(shape: Shape) -> Job:
    return in_column_sorts(shape, "f1_macro")


@case((10_000, 100), (100_000, 100), (100_000, 1000))
def roc_auc_macro(shape: Shape) -> Job:
    return in_column_sorts(shape, "roc_auc_macro")


@case((10_000, 100), (100_000, 100))
def average_precision_macro(shape: Shape) -> Job:
    return in_column_sorts(shape, "average_precision_macro")


@case((10_000, 50), (100_000, 50))
def multilabel(shape: Shape) -> Job:
    torch.manual_seed(0)
    truth = torch.rand(shape) < 0.1
    logits = torch.randn(shape) + 4 * truth - 2.5

    def work() -> object:
        return alframe.evaluate(Pool(logits=logits, multilabel=True), truth.__getitem__, 100, "f1_macro")

    return Job(work, sort_of(*shape[::-1]), "sort of every column", logits.nbytes)


@case(10_000, 1_000_000)
def regression(rows: int) -> Job:
    torch.manual_seed(0)
    predictions, scale = torch.randn(rows), torch.rand(rows) + 0.1
    truth = predictions + scale * torch.randn(rows)

    def work() -> object:
        pool = Pool(predictions=predictions, uncertainty=scale)
        return alframe.evaluate(pool, truth.__getitem__, 100, "rmse")

    return Job(work, sort_of(rows), "sort")


@case((10_000, 256), (200_000, 256))
def features(shape: Shape) -> Job:
    logits, oracle = classifier(shape[0], 10)
    table = logits @ torch.randn(10, shape[1]) + torch.randn(shape)

    def work() -> object:
        return alframe.evaluate(Pool(logits=logits, features=table), oracle, 100)

    return Job(work, lambda: table.T @ table, "x.T @ x", table.nbytes)


@case((10_000, 300), (100_000, 300), (1_000_000, 300))
def proxies(shape: Shape) -> Job:
    torch.manual_seed(0)
    quality = torch.randn(shape[0])
    table = torch.randn(shape).add_(quality[:, None])
    ratings = (3 + quality + torch.randn(shape[0]) / 2).round().clamp(1, 5)

    def work() -> object:
        return alframe.evaluate(Pool(proxies=table), ratings.__getitem__, 100, "mean", bounds=(1, 5))

    return Job(work, lambda: table.T @ table, "x.T @ x", table.nbytes)


@case((10_000, 300), (100_000, 300))
def benchmark_items(shape: Shape) -> Job:
    torch.manual_seed(0)
    right = (
        torch.randn(shape[0], 1) + torch.randn(shape[1] + 1) > torch.randn(shape[0], shape[1] + 1)
    ).float()
    table, scores = right[:, 1:].contiguous(), right[:, 0]

    def work() -> object:
        return alframe.evaluate(Pool(proxies=table), scores.__getitem__, 100, "mean", bounds=(0, 1))

    return Job(work, lambda: table.T @ table, "x.T @ x", table.nbytes)


@case((10_000, 100), (100_000, 100))
def forecast(shape: Shape) -> Job:
    logits, oracle = classifier(*shape)
    evaluation = evaluating(logits, oracle, metric="f1_macro")
    return Job(lambda: alframe.forecast(Pool(logits=logits), metric="f1_macro"), evaluation, "evaluation")


@case((10_000, 20), (100_000, 200))
def compare(shape: Shape) -> Job:
    pools, oracle = models(*shape)
    two = dict(list(pools.items())[:2])
    work, pair = (lambda some=some: str(alframe.compare(some, oracle, 200)) for some in (pools, two))
    return Job(work, pair, "2 models")


@case((10_000, 20), (100_000, 20))
def compare_by_group(shape: Shape) -> Job:
    pools, oracle = models(*shape)
    two, groups = dict(list(pools.items())[:2]), torch.randint(8, shape[:1])
    work, pair = (
        lambda some=some: alframe.compare(some, oracle, 200).by_group(groups) for some in (pools, two)
    )
    return Job(work, pair, "2 models")


@case((10_000, 20), (100_000, 200))
def choose(shape: Shape) -> Job:
    pools, oracle = models(*shape)
    return Job(
        lambda: alframe.choose(pools, oracle, 100).best, sort_of(*shape[::-1]), "sort of each model's rows"
    )


@case(10_000, 1_000_000)
def choose_threshold(rows: int) -> Job:
    logits, oracle = classifier(rows, 2)

    def work() -> object:
        return alframe.choose_threshold(Pool(logits=logits), oracle, 200, "precision>=0.9")

    return Job(work, sort_of(rows), "sort")


@case(10_000, 1_000_000)
def by_group(rows: int) -> Job:
    return in_evaluations(rows, lambda result, oracle: result.by_group("predicted"))


@case(10_000, 1_000_000)
def top_up(rows: int) -> Job:
    return in_evaluations(rows, lambda result, oracle: result.top_up(oracle, 400))


@case(10_000, 1_000_000)
def next_model(rows: int) -> Job:
    newer = classifier(rows, 10)[0] + torch.randn(rows, 10)
    return in_evaluations(
        rows, lambda result, oracle: result.for_model(Pool(logits=newer)).top_up(oracle, 400).change
    )


@case(10_000, 1_000_000)
def gate(rows: int) -> Job:
    return in_evaluations(rows, lambda result, oracle: result.require("accuracy>=0.5", "f1_macro>=0.4"))


@case((10_000, 10), (1_000_000, 10))
def population(shape: Shape) -> Job:
    return in_sorts(shape, population=True)


@case(2000, 20_000, 100_000)
def one_more_label(labels: int) -> Job:
    """A top-up by one row, against that of 2,000 labels from a pool of ten times as many."""

    def topping_up(count: int) -> Callable[[], object]:
        logits, oracle = classifier(10 * count, 10)
        return partial(evaluating(logits, oracle, count)().top_up, oracle, count + 1)

    return Job(topping_up(labels), topping_up(2000), "2,000 labels")
