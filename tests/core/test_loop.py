import math

import numpy as np
import pytest
import torch

from alframe import Draw, InputError, Loop, OracleError, Pool, Query, QueryStrategy, Task
from alframe.core import Sphere
from alframe.estimators import HorvitzThompson, SampleMean
from alframe.oracles import FunctionOracle, StoredLabels
from alframe.strategies import BalancedHerding, Herding, Random

LABELS = np.array([0, 1, 1, 0, 1, 0, 0, 0, 1, 1])


def make_loop(strategy=None, seed=0):
    pool = Pool(probs=np.linspace(0.05, 0.95, 10))
    return Loop(Task(pool), strategy or Random(), SampleMean(), seed)


class Fixed(QueryStrategy):
    def __init__(self, query):
        self.query = query

    def select(self, task, history, count, generator):
        return self.query


@pytest.mark.parametrize("strategy", [Random(), Herding()])
def test_five_rounds_of_two_cover_a_pool_of_ten(strategy):
    loop = make_loop(strategy)
    estimate = loop.run(StoredLabels(LABELS), 10, batch_size=2)
    assert [len(query) for query in loop.history.queries] == [2] * 5
    assert sorted(loop.history.rows.tolist()) == list(range(10))
    assert estimate.value == np.mean((np.arange(10) >= 5) != LABELS)


def test_answers_may_come_in_any_order_and_twice():
    loop = make_loop()
    rows = loop.ask(4).rows
    loop.tell(LABELS[rows[2:]], rows[2:])
    assert loop.pending.tolist() == rows[:2].tolist()
    with pytest.raises(InputError, match="pending"):
        loop.estimate()
    loop.tell(LABELS[rows.flip(0)], rows.flip(0))
    assert loop.history.labels.tolist() == LABELS[rows].tolist()


def test_a_conflicting_or_unasked_label_is_refused():
    loop = make_loop()
    asked = loop.ask(2).rows.tolist()
    loop.tell([0], asked[:1])
    with pytest.raises(InputError, match=f"row {asked[0]}.*conflicts"):
        loop.tell([1], asked[:1])
    with pytest.raises(InputError, match="not asked"):
        loop.tell([1], [min(set(range(10)) - set(asked))])
    assert loop.labelled == {asked[0]: 0}


@pytest.mark.parametrize(
    ("answer", "message", "kept"),
    [
        (None, "got None", 2),
        ([0], "expected 2 labels", 2),
        ([0, math.nan], "nan is not one of the classes", 3),
        ([0, None], "None is not one of the classes", 3),
        ([7, 1], "7 is not one of the classes", 3),
        ([0.5, 1], "0.5 is not one of the classes", 3),
        (["cat", "1"], "'cat' is not one of the classes", 3),
    ],
)
def test_a_bad_answer_is_named_and_good_labels_are_kept(answer, message, kept):
    answers = iter([[0, 1], answer])
    with pytest.raises(OracleError, match=message) as caught:
        make_loop().run(FunctionOracle(lambda rows: next(answers)), 6, batch_size=2)
    assert len(caught.value.loop.labelled) == kept
    asked = []
    caught.value.loop.run(FunctionOracle(lambda rows: asked.extend(rows.tolist()) or LABELS[rows]), 6)
    assert len(asked) == 6 - kept


@pytest.mark.parametrize(
    ("query", "message"),
    [
        (Query(torch.tensor([1, 1])), "twice"),
        (Query(torch.tensor([10])), "from 0 to 9"),
        (Query(torch.tensor([1.0])), "int64"),
        (Query(torch.arange(3)), "1 to 2 labels"),
        ([1, 2], "must return a Query"),
    ],
)
def test_a_strategy_that_breaks_the_contract_costs_no_label(query, message):
    with pytest.raises(InputError, match=message):
        make_loop(Fixed(query)).ask(2)


def test_an_adaptive_strategy_waits_for_its_labels():
    loop = make_loop(Fixed(Query(torch.tensor([1]))))
    loop.ask(1)
    with pytest.raises(InputError, match="needs the pending labels"):
        loop.ask(1)


def test_an_invalid_pair_is_refused_with_one_that_fits():
    task = make_loop().task
    with pytest.raises(InputError, match="use estimator 'horvitz_thompson'"):
        Loop(task, BalancedHerding(), SampleMean())
    with pytest.raises(InputError, match="use estimator 'mean'"):
        Loop(task, Herding(), HorvitzThompson())
    with pytest.raises(InputError, match="works on a pool, not on a sphere"):
        Loop(Task(Sphere(3)), Herding(), SampleMean())


def test_the_loop_stamps_the_strategys_draw_on_its_query():
    claimed = Query(torch.tensor([1]), draw=Draw.UNIFORM)
    assert make_loop(Fixed(claimed)).ask(1).draw is Draw.DETERMINISTIC


def test_seed_zero_is_a_seed():
    first, again, other = (make_loop(seed=seed).ask(10).rows.tolist() for seed in (0, 0, 1))
    assert first == again != other


def test_a_task_derives_again_only_from_other_arguments():
    task, calls = Task(Pool(probs=[0.2, 0.7])), []

    def total(task, values):
        calls.append(values)
        return len(task.pool) + int(values.sum())

    assert [task.derived(total, torch.tensor(values)) for values in ([1, 2], [1, 2], [1, 3])] == [5, 5, 6]
    assert len(calls) == 2
