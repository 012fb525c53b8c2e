import pytest
import torch
from scipy import special, stats

from alframe.core import Query
from alframe.errors import InputError
from alframe.oracles import LogisticOracle


@pytest.mark.parametrize("first", [-1.0, 0.0, 0.4])
def test_class_one_comes_with_the_logistic_probability(first):
    points = torch.tensor([first, 0.5]).expand(4, 5000, 2)
    labels = LogisticOracle([3.0, -1.0]).label(Query(points=points))
    assert stats.binomtest(int(labels.sum()), labels.numel(), special.expit(3 * first - 0.5)).pvalue > 0.001
    assert not torch.equal(labels[0], labels[1])


def test_a_row_is_labelled_as_its_point_is_and_the_seed_decides_the_noise():
    features, rows = torch.linspace(-2, 2, 200)[:, None], torch.arange(199, 0, -2)
    labels = LogisticOracle([1.0], 3, features).label(Query(rows))
    assert torch.equal(labels, LogisticOracle([1.0], 3).label(Query(points=features[rows])))
    assert not torch.equal(labels, LogisticOracle([1.0], 4, features).label(Query(rows)))


@pytest.mark.parametrize(
    ("query", "message"),
    [(Query(torch.arange(2)), "features="), (Query(points=torch.ones(2, 3)), r"shape \(3,\), not \(2,\)")],
)
def test_a_query_that_it_cannot_label_is_refused(query, message):
    with pytest.raises(InputError, match=message):
        LogisticOracle([1.0, 0.0]).label(query)
