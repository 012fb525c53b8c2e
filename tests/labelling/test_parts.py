"""A study's seed, and its owner's own strategy and estimator."""

import numpy as np
import pytest
import torch

from alframe import Draw, Estimate, InputError, Pool, Query, QueryStrategy, RiskEstimator, Study, evaluate
from alframe.labelling.plan import fresh_seed
from alframe.strategies import Importance

POOL, OTHER = (Pool(probs=np.linspace(*ends, 200)) for ends in ((0.05, 0.95), (0.2, 0.9)))


class Lowest(QueryStrategy):
    """Gives one row at a time, in order."""

    draw, adaptive = Draw.UNIFORM, False

    def select(self, task, history, count, generator):
        return Query(history.unasked(len(task.pool)).nonzero()[0])


class Marked(RiskEstimator):
    def estimate(self, task, history):
        return Estimate(0.777, 0.7, 0.8)


def answer(study):
    study.record({name: int(name) % 2 for name in study.pending})


def test_each_study_draws_its_own_rows_and_keeps_its_seed(monkeypatch):
    monkeypatch.setattr("alframe.labelling.plan.fresh_seed", fresh_seed)
    pool = Pool(probs=np.full(10_000, 0.7))
    first, second = (Study(name).select(pool, 50).pending for name in "ab")
    assert len({*first} & {*second}) < 10  # a quarter of a row is expected
    assert Study("a").select(pool, 50).pending == first
    assert Study("c").select(pool, 50, seed=7).pending == Study("d").select(pool, 50, seed=7).pending


def test_an_own_strategy_is_given_again_to_top_up_and_is_never_replaced(alframe):
    study = Study("study")
    assert study.select(POOL, 3, strategy=Lowest()).pending == ["0", "1", "2"]
    assert "strategy=Lowest()" in alframe.refuses("select --study study --budget 5")
    for other in ("random", Importance()):
        with pytest.raises(InputError, match=r"drawn with strategy Lowest\(\)"):
            study.select(budget=5, strategy=other)
    assert study.select(budget=5, strategy=Lowest()).pending == list("01234")
    alframe("select --study study --instructions Look.")
    answer(study)
    assert alframe.json("estimate study")["value"] == pytest.approx(0.4)


def test_a_built_in_strategy_keeps_the_arguments_that_it_is_given():
    study = Study("study")
    for budget in (20, 30):
        study.select(POOL, budget, strategy=Importance(power=0.9), seed=1)
    answer(study)
    expected = evaluate(POOL, lambda rows: rows % 2, 30, strategy=Importance(power=0.9), seed=1)
    assert torch.equal(study.estimate().result.indices, expected.indices)
    assert study.estimate().result.value == pytest.approx(expected.value)


def test_an_own_estimator_is_given_again_to_estimate_and_goes_on_to_the_next_model(alframe):
    study = Study("study")
    study.select(POOL, 20, estimator=Marked())
    answer(study)
    assert "estimator=Marked()" in alframe.refuses("estimate study")
    assert study.estimate(estimator=Marked()).result.value == 0.777
    assert study.estimate(predictions=OTHER, estimator=Marked()).result.value == 0.777
    with pytest.raises(InputError, match=r"estimator=Marked\(\)"):
        Study("next").select(OTHER, from_study=study)
    Study("next").select(OTHER, from_study=study, estimator=Marked())
    assert Study("next").estimate(estimator=Marked()).result.value == 0.777


def test_a_class_in_place_of_an_instance_is_refused():
    with pytest.raises(InputError, match="an instance of QueryStrategy"):
        Study("study").select(POOL, strategy=Lowest)


class Disputed(QueryStrategy):
    adaptive = False

    def select(self, task, history, count, generator):
        spread = torch.as_tensor(task.pool.extras["votes"]).std(1)
        return Query(spread.where(history.unasked(len(task.pool)), -1).topk(count).indices)


def test_an_own_strategy_reads_the_pools_other_arrays_in_a_top_up_too():
    pool = Pool(probs=np.linspace(0.1, 0.9, 10), extras={"votes": np.arange(10.0)[:, None] * [0, 1]})
    Study("study").select(pool, 2, strategy=Disputed())
    assert sorted(Study("study").select(budget=4, strategy=Disputed()).pending) == list("6789")


def test_a_comparison_takes_both_parts():
    study, parts = Study("study"), {"strategy": Lowest(), "estimator": Marked()}
    study.select({"a": POOL, "b": OTHER}, 2, metric="brier", **parts)
    assert study.select(budget=3, **parts).pending == list("012")
    answer(study)
    assert study.estimate(**parts).result["a", "b"].value == 0.777


def test_rows_drawn_one_at_a_time_in_one_select_are_one_look_for_a_gate():
    Study("study").select(POOL, 20, strategy=Lowest())
    answer(Study("study"))
    assert Study("study").estimate(require="error<0.9").gate[0].result.level == 0.95
