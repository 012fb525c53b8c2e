"""A program written against version 0.1.0. It uses every public name, and must keep working."""

import inspect
import math
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression

import alframe
from alframe import estimators, evaluation, learners, metrics, oracles, strategies, tables
from alframe.core import Sphere

# Each released name with its parameters. Those before the star may be given by position.
RELEASED = {
    "alframe": {
        "Draw": "",
        "Estimate": "value low high assumes warnings worth",
        "Evaluation": "pool * metric level seed strategy estimator precision threshold spread",
        "History": "queries answers shape",
        "InputError": "",
        "Loop": "task strategy estimator seed replicates",
        "Oracle": "",
        "OracleError": "",
        "Pool": "* probs logits predictions confidence uncertainty features helper_probs ids classes",
        "Query": "rows points probabilities state draw",
        "QueryStrategy": "",
        "Result": "* metric level value low high indices pending provisional worth assumes warnings stopped",
        "RiskEstimator": "",
        "Study": "folder",
        "Task": "domain metric level",
        "compare": "pools oracle budget metric level seed * batch_size",
        "evaluate": "pool oracle budget metric level seed "
        "* strategy estimator precision threshold spread batch_size",
        "forecast": "pool budgets * metric level expected seed",
        "herd": "features k bandwidth * kernel degree whiten repeats exact seed",
        "mmd": "features rows bandwidth * kernel degree whiten",
    },
    "alframe.core": {
        **dict.fromkeys(["Draw", "Estimate", "History", "Loop", "Oracle", "Pool", "Query", "Task"], ""),
        **dict.fromkeys(["QueryStrategy", "RiskEstimator"], ""),
        "Sphere": "dim radius",
    },
    "alframe.estimators": {
        **dict.fromkeys(["Difference", "HorvitzThompson", "Lure", "SampleMean"], ""),
        "ConfidenceSequence": "control precision",
        "HeldOut": "learner inputs labels seed",
        "KernelQuadrature": "kernel bandwidth degree whiten ridge",
        "SphereError": "weights",
    },
    "alframe.evaluation": {
        **dict.fromkeys(["Differences", "Evaluation", "Forecast", "Groups", "ModelResult", "Result"], ""),
        **dict.fromkeys(["compare", "evaluate", "forecast"], ""),
        "Comparison": "pools * metric level seed",
        "default_estimator": "strategy metric",
    },
    "alframe.kernels": {"herd": "", "mmd": ""},
    "alframe.labelling": {"Study": ""},
    "alframe.learners": {
        "Learner": "",
        "LogisticLearner": "ridge intercept",
        "SklearnLearner": "classifier",
        "TorchLearner": "module epochs batch_size learning_rate",
    },
    "alframe.metrics": {
        **dict.fromkeys(["Loss", "Metric", "MetricLike"], ""),
        "LossFunction": "function bounds",
        "get_metric": "metric",
    },
    "alframe.oracles": {
        "FunctionOracle": "function",
        "LogisticOracle": "weights seed features",
        "StoredLabels": "labels",
    },
    "alframe.strategies": {
        "BalancedHerding": "spread",
        "BoundaryRefit": "batch_size initial",
        "BoundarySGD": "budget convexity cone",
        "Herding": "kernel bandwidth degree whiten exact",
        "Importance": "power",
        "Random": "",
        "Stratified": "allocation strata spread",
        "Uncertainty": "learner measure batch_size initial",
    },
    "alframe.tables": {
        "Predictions": "ids outputs classes columns",
        "read_labelled_pool": "path regression",
        "read_predictions": "source regression",
    },
    "alframe.testing": {
        "check_estimator": "estimator task",
        "check_oracle": "oracle task",
        "check_strategy": "strategy task",
    },
}

POINTS = np.random.default_rng(0).normal(size=(80, 3))
LABELS = (POINTS + np.random.default_rng(1).gumbel(size=POINTS.shape)).argmax(1)
WRONG = POINTS.argmax(1) != LABELS


def oracle(rows):
    return LABELS[rows.numpy()]


@pytest.fixture
def pool():
    return alframe.Pool(logits=POINTS, features=POINTS)


@pytest.mark.parametrize("package", RELEASED)
def test_each_name_takes_its_arguments_by_position_and_by_keyword(package):
    for name, parameters in RELEASED[package].items():
        found = getattr(import_module(package), name)
        if parameters:
            ordered, _, named = (part.split() for part in parameters.partition("*"))
            assert list(inspect.signature(found).parameters)[: len(ordered)] == ordered, name
            inspect.signature(found).bind(*ordered, **dict.fromkeys(named))
            inspect.signature(found).bind(**dict.fromkeys(ordered + named))


def test_a_pool_shows_what_it_holds():
    probs = [[0.75, 0.25], [0.25, 0.75]]
    pool = alframe.Pool(
        probs=probs, helper_probs=probs, features=[[1], [2]], ids=["a", "b"], classes=["x", "y"]
    )
    assert pool.probs.tolist() == pool.helper_probs.tolist() == pool.require_probs("this").tolist() == probs
    assert pool.features.tolist() == pool.require_features().tolist() == [[1], [2]]
    assert (len(pool), list(pool.ids), list(pool.classes)) == (2, ["a", "b"], ["x", "y"])
    assert pool.classifies
    assert pool.subset(torch.tensor([1])).predictions.tolist() == [1]
    assert alframe.Pool(predictions=[0, 1], confidence=[0.5, 1]).confidence.tolist() == [0.5, 1]
    assert alframe.Pool(predictions=[0.5, 1], uncertainty=[2, 3]).uncertainty.tolist() == [2, 3]
    with pytest.raises(alframe.InputError) as refusal:
        alframe.Pool(probs=[[2, 3]])
    assert isinstance(refusal.value, ValueError)

    model = torch.nn.Sequential(torch.nn.Identity())
    options = {"layer": "0", "batch_size": 7, "device": "cpu", "outputs": "logits", "ids": range(80)}
    made = alframe.Pool.from_model(model=model, data=POINTS, classes=["a", "b", "c"], **options)
    assert made.predictions.tolist() == made.features.argmax(1).tolist() == POINTS.argmax(1).tolist()
    fitted = LogisticRegression().fit(POINTS, LABELS)
    assert alframe.Pool.from_model(fitted, POINTS).predictions.tolist() == fitted.predict(POINTS).tolist()


def test_a_result_answers_more_questions_and_tops_up(pool):
    result = alframe.evaluate(pool, oracle, 20, "error", 0.9, 1, spread="predicted", batch_size=5)
    assert isinstance(result, evaluation.ModelResult)
    assert isinstance(result, alframe.Result)
    assert (result.metric, result.level, result.labels, len(result.indices)) == ("error", 0.9, 20, 20)
    assert (result.pending, result.provisional, result.stopped) == (0, None, None)
    assert result.low < result.value < result.high
    assert result.worth > 0 and result.assumes and isinstance(result.warnings, tuple)
    keys = "metric level value low high worth labels pending provisional stopped assumes warnings indices"
    assert result.to_dict().keys() >= set(keys.split())
    assert result.for_metric(metric="accuracy", level=0.8).value == pytest.approx(1 - result.value)
    groups = result.by_group(groups="predicted", metric="accuracy")
    assert isinstance(groups, evaluation.Groups)
    assert sum(group.labels for group in groups.values()) == 20 and len(groups.to_dict()) == 3

    census = result.top_up(oracle=oracle, budget=80)
    assert census.value == pytest.approx(WRONG.mean())
    for metric in (lambda probs, labels: probs.argmax(1) != labels, metrics.get_metric("error")):
        assert census.for_metric(metric).value == pytest.approx(WRONG.mean())
    bounded = metrics.LossFunction(lambda probs, labels: probs.argmax(1) != labels, bounds=(0, 1))
    assert isinstance(bounded, metrics.Loss) and isinstance(bounded, metrics.Metric)
    assert alframe.evaluate(pool, oracle, 80, bounded, precision=0.3).stopped == "precision"
    assert alframe.evaluate(pool, oracle, 80, "error", threshold=0.9).stopped == "below"


def test_an_evaluation_goes_in_steps_and_outlives_its_oracle(pool):
    steps = alframe.Evaluation(pool, metric="accuracy")
    rows = steps.advance(budget=20, batch_size=None)
    steps.tell(labels=oracle(rows[:15]), rows=rows[:15])
    assert steps.pending.tolist() == rows[15:].tolist()
    assert steps.labelled == {row: LABELS[row] for row in rows[:15].tolist()}
    assert steps.result(metric="error", level=0.9).pending == 5
    assert len(steps.by_group("predicted", metric="error", level=0.9)) == 3
    assert steps.fork().run(oracle, budget=30, batch_size=4).labels == 30
    with pytest.raises(alframe.OracleError) as failure:
        alframe.evaluate(pool, lambda rows: [None] * len(rows), 10)
    assert failure.value.loop.run(oracle, 10).labels == 10


def test_models_are_compared_budgets_forecast_and_both_plotted(pool):
    pools = {"old": pool, "new": alframe.Pool(predictions=LABELS)}
    differences = alframe.compare(pools, oracle, 10)
    assert isinstance(differences, evaluation.Differences)
    assert len(differences.indices) == 10 and list(differences.to_dict()) == ["old - new"]
    assert differences.top_up(oracle, 80)["old", "new"].value == pytest.approx(WRONG.mean())
    steps = evaluation.Comparison(pools)
    steps.tell(oracle(steps.advance(10)))
    assert steps.result()["old", "new"].value == differences["old", "new"].value

    forecast = alframe.forecast(pool, [10, 40], expected=0.3)
    assert isinstance(forecast, evaluation.Forecast)
    assert (forecast.metric, forecast.level, list(forecast.budgets)) == ("error", 0.95, [10, 40])
    assert forecast.expected == pytest.approx(0.3)
    assert forecast.widths[0] > forecast.widths[1] == forecast.to_dict()["widths"][1]
    for found in (differences, differences["old", "new"], forecast):
        assert found.plot(path=None).axes


def test_herding_gives_the_same_rows():
    rows = alframe.herd(POINTS, 6)
    assert (rows.dtype, rows.tolist()) == (torch.int64, [37, 10, 14, 25, 48, 62])
    assert alframe.mmd(POINTS, rows) == pytest.approx(0.11577035)


@pytest.mark.parametrize(
    ("strategy", "estimator"),
    [
        (strategies.BalancedHerding(spread=None), estimators.HorvitzThompson()),
        (strategies.Stratified("proportional", strata=4), estimators.Difference()),
        (strategies.Importance(power=0.5), estimators.Lure()),
        (strategies.Random(), estimators.ConfidenceSequence(control=False)),
        (strategies.Herding("laplacian", 2.0), estimators.KernelQuadrature("laplacian", 2.0, ridge=0.1)),
        (strategies.Uncertainty(measure="entropy"), estimators.SampleMean()),
    ],
)
def test_each_built_in_part_runs_on_the_loop(strategy, estimator, pool):
    loop = alframe.Loop(alframe.Task(pool, metrics.get_metric("error"), 0.9), strategy, estimator, seed=1)
    loop.tell(oracle(loop.ask(count=5).rows))
    assert loop.run(oracles.FunctionOracle(oracle), 80).value == pytest.approx(WRONG.mean(), abs=1e-3)
    assert strategy.draw in evaluation.default_estimator(strategy, loop.task.metric).draws


def test_parts_of_ones_own_see_the_task_and_the_history(pool):
    class InOrder(alframe.QueryStrategy):
        adaptive, batched, domains, draw = False, False, (alframe.Pool,), alframe.Draw.DETERMINISTIC

        def select(self, task, history, count, generator):
            rows = history.unasked(len(task.pool)).nonzero()[:count, 0]
            return alframe.Query(rows, state={"turn": history.state.get("turn", torch.tensor(0)) + 1})

    class Known(alframe.Oracle):
        def label(self, query):
            return oracle(query.require_rows())

    class Mean(alframe.RiskEstimator):
        draws = frozenset(alframe.Draw)

        def estimate(self, task, history):
            assert torch.equal(task.inputs(history), task.domain.features[history.rows])
            assert history.labels.tolist() == oracle(history.rows).tolist()
            assert (len(history.queries), history.state["turn"], history.draw) == (2, 2, InOrder.draw)
            return alframe.Estimate(float(task.losses(history).mean()), assumes="Nothing.")

    found = alframe.Loop(alframe.Task(pool), InOrder(), Mean()).run(Known(), 20, batch_size=10)
    assert found.value == pytest.approx(WRONG[:20].mean())
    assert math.isnan(found.low) and math.isnan(found.high) and math.isnan(found.worth)
    assert {draw.name for draw in alframe.Draw} >= {"UNIFORM", "INCLUSION", "STEPWISE", "DETERMINISTIC"}


@pytest.mark.parametrize(
    "learner",
    [
        learners.SklearnLearner(LogisticRegression()),
        learners.TorchLearner(torch.nn.Linear(3, 2), epochs=20, batch_size=32, learning_rate=0.3),
        learners.LogisticLearner(ridge=1e-3, intercept=True),
    ],
)
def test_each_learner_learns_from_the_rows_it_doubts(learner):
    signs = (POINTS[:, 0] > 0).astype(int)
    task = alframe.Task(alframe.Pool(features=POINTS, classes=range(2)))
    loop = alframe.Loop(
        task, strategies.Uncertainty(learner, batch_size=10), estimators.HeldOut(learner, POINTS, signs)
    )
    assert isinstance(learner, learners.Learner)
    assert loop.run(oracles.StoredLabels(signs), 30).value < 0.2


@pytest.mark.parametrize("strategy", [strategies.BoundaryRefit(10, 10), strategies.BoundarySGD(100)])
def test_the_sphere_is_learnt_by_several_replicates_at_once(strategy):
    weights = [20.0, 0.0, 0.0]
    loop = alframe.Loop(alframe.Task(Sphere(dim=3)), strategy, estimators.SphereError(weights), replicates=2)
    errors = loop.run(oracles.LogisticOracle(weights, seed=0), budget=100).value
    assert loop.history.points.shape == (2, 100, 3)
    assert (errors < 0.3).all()


def test_a_study_and_the_readers_take_a_file():
    Path("mail.csv").write_text("id,prob_ham,prob_spam,label\na,0.75,0.25,ham\nb,0.25,0.75,ham\n")
    read = tables.read_predictions("mail.csv")
    assert (read.ids.to_pylist(), read.classes, read.usual_metric) == (["a", "b"], ("ham", "spam"), "error")
    pool, labels = tables.read_labelled_pool("mail.csv")
    assert (pool.probs.tolist(), len(labels)) == (read.pool.probs.tolist(), 2)

    study = alframe.Study(folder="study")
    chosen = study.select(predictions=pool, budget=2, show=None, images=None, add_classes=(), seed=1)
    assert (chosen.new, chosen.labels, chosen.stopped, chosen.pending) == (2, 0, None, study.pending)
    assert isinstance(chosen.notes, tuple)
    said = study.record(answers=dict.fromkeys(study.pending, "ham"), correct=False)
    assert (said.new, said.corrected, said.repeated, said.blank, said.labels, said.pending) == (
        2,
        0,
        0,
        0,
        2,
        0,
    )
    first = study.history[0]
    assert (first.id, first.label, first.source, first.time) == tuple(first)[:4]
    found = study.estimate(metric="accuracy", level=0.9, by="predicted")
    assert (found.result.value, found.labels, found.pending, found.more) == (0.5, 2, [], False)
    assert (found.by, len(found.groups), found.report(path="here.html")) == (
        "predicted",
        2,
        Path("here.html"),
    )
