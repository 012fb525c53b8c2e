"""Test sets that version 0.2.0 saved, in format 1. make_format_2.py says what they hold."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from alframe import HerdedSet

HERE = Path(__file__).parent


@pytest.fixture
def data():
    with np.load(HERE / "herded_data.npz") as file:
        return SimpleNamespace(**{name: torch.from_numpy(array) for name, array in file.items()})


@pytest.mark.parametrize("labelled", [True, False])
def test_a_saved_set_keeps_its_rows_weights_and_labels_and_scores_a_model(labelled, data):
    model = torch.nn.Linear(4, 3)
    model.load_state_dict({"weight": data.weight, "bias": data.bias})
    test = HerdedSet.load(HERE / f"{'labelled' if labelled else 'unlabelled'}_set.npz", data.inputs)
    assert test.indices.tolist() == data.indices.tolist()
    assert test.weights.tolist() == pytest.approx(data.weights.tolist())
    if labelled:
        assert np.asarray(test.labels).tolist() == data.labels[data.indices].tolist()
    else:
        assert test.labels is None
        test = test.with_labels(data.labels[data.indices])

    wrong = (model(data.inputs).argmax(1) != data.labels).double()
    result = test.score(model)
    assert result.value == pytest.approx(float(wrong[data.indices] @ data.weights) / len(wrong), abs=0.02)
    assert result.low <= wrong.mean() <= result.high
