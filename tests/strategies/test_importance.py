from collections import Counter
from itertools import permutations

import pytest
import torch
from scipy import stats

from alframe.core import History, Loop, Task
from alframe.errors import InputError
from alframe.estimators import Lure
from alframe.oracles import StoredLabels
from alframe.randomness import make_generator
from alframe.strategies import Importance


@pytest.mark.parametrize(("power", "sizes"), [(1, [16, 25, 36, 49]), (0.5, [4, 5, 6, 7]), (0, [1, 1, 1, 1])])
def test_pairs_come_up_as_if_drawn_one_by_one(listed, power, sizes):
    task, generator, runs = listed([16, 25, 36, 49], [0] * 4), make_generator(0), 4000
    queries = [Importance(power).select(task, History(), 2, generator) for _ in range(runs)]
    seen, pairs = Counter(tuple(query.rows.tolist()) for query in queries), list(permutations(range(4), 2))
    expected = [runs * sizes[a] / sum(sizes) * sizes[b] / (sum(sizes) - sizes[a]) for a, b in pairs]
    assert stats.chisquare([seen[pair] for pair in pairs], expected).pvalue > 1e-3
    assert queries[0].probabilities.tolist() == pytest.approx([size / sum(sizes) for size in sizes])


def test_any_batching_gives_the_same_rows_and_shares_one_tensor_of_chances(classified):
    pool, labels = classified(200)
    whole, pieces = (Loop(Task(pool), Importance(), Lure(), seed=3) for _ in range(2))
    whole.run(StoredLabels(labels), 50)
    pieces.run(StoredLabels(labels), 50, batch_size=7)
    assert torch.equal(whole.history.rows, pieces.history.rows)
    assert len({id(query.probabilities) for query in pieces.history.queries}) == 1


@pytest.mark.parametrize("power", [0, 1])
def test_rows_that_cannot_matter_come_last_in_random_order(listed, power):
    task = listed([0, 1e-9, 0, 5, 0], [0] * 5)
    loops = [Loop(task, Importance(power), Lure(), seed) for seed in range(30)]
    orders = [torch.cat([loop.ask(5).rows, loop.ask(3).rows]) for loop in loops]
    assert all(set(order[:2].tolist()) == {1, 3} for order in orders)
    assert {int(order[2]) for order in orders} == {0, 2, 4}


def test_rows_are_equally_likely_when_none_can_matter(listed):
    query = Importance().select(listed([0] * 4, [0] * 4), History(), 4, make_generator(0))
    assert query.probabilities.tolist() == [0.25] * 4


@pytest.mark.parametrize("power", [-0.1, 2, float("nan"), "half"])
def test_an_impossible_power_is_refused(power):
    with pytest.raises(InputError, match="power must lie between 0 and 1"):
        Importance(power)
