import gc
import weakref
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.svm import SVC
from torch import nn
from torch.utils.data import DataLoader, TensorDataset, WeightedRandomSampler

from alframe import InputError, Pool, evaluate

INPUTS = torch.randn(50, 6, generator=torch.Generator().manual_seed(0))
LABELS = INPUTS[:, :3].argmax(1)
DATASET = TensorDataset(INPUTS, LABELS)


@pytest.fixture
def model():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        return nn.Sequential(nn.Linear(6, 8), nn.BatchNorm1d(8), nn.Dropout(), nn.Linear(8, 3))


def expected(model):
    with torch.no_grad():
        return model.eval()(INPUTS).softmax(1).double()


class Wrapped(nn.Module):
    def __init__(self, inner):
        super().__init__()
        self.inner = inner

    def forward(self, pixel_values, labels=None):
        assert labels is None
        return SimpleNamespace(logits=self.inner(pixel_values))


@pytest.mark.parametrize(
    "data",
    [
        INPUTS,
        INPUTS.double().numpy(),
        DATASET,
        DataLoader(DATASET, batch_size=7),
        DataLoader(DATASET, batch_size=7, shuffle=True, drop_last=True),
        [{"image": row, "label": 0} for row in INPUTS],
    ],
    ids=["tensor", "array", "dataset", "loader", "shuffling loader", "dicts"],
)
def test_row_i_is_item_i(model, data):
    torch.testing.assert_close(
        Pool.from_model(model, data, batch_size=16).probs, expected(model), atol=1e-6, rtol=0
    )


def test_dict_batches_become_keywords_and_logits_are_unwrapped(model):
    data = [{"pixel_values": row, "labels": 1, "name": "x"} for row in INPUTS]
    torch.testing.assert_close(Pool.from_model(Wrapped(model), data).probs, expected(model))


def test_probabilities_are_not_softmaxed_twice(model):
    pool = Pool.from_model(nn.Sequential(model, nn.Softmax(1)), INPUTS)
    torch.testing.assert_close(pool.probs.double(), expected(model))


def test_a_named_layer_gives_the_features(model):
    torch.testing.assert_close(Pool.from_model(model, INPUTS, layer="0").features, model[0](INPUTS).detach())
    assert not model[0]._forward_hooks
    with pytest.raises(InputError, match=r"no layer 'head'.*0, 1, 2, 3"):
        Pool.from_model(model, INPUTS, layer="head")


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_is_close_to_full(model, dtype):
    full = expected(model)
    torch.testing.assert_close(Pool.from_model(model.to(dtype), INPUTS).probs, full, atol=0.02, rtol=0)


def test_the_models_mode_and_the_global_seed_are_unchanged(model):
    model[2].eval()
    before = torch.get_rng_state()
    Pool.from_model(model, DataLoader(DATASET, shuffle=True))
    assert [part.training for part in model] == [True, True, False, True]
    assert model[1].num_batches_tracked == 0
    assert torch.equal(before, torch.get_rng_state())


def test_a_sampler_that_may_repeat_rows_is_refused(model):
    with pytest.raises(InputError, match="skip or repeat"):
        Pool.from_model(model, DataLoader(DATASET, sampler=WeightedRandomSampler([1] * 50, 50)))


def test_one_output_is_a_quantity_unless_said_otherwise():
    line = nn.Linear(6, 1)
    assert not Pool.from_model(line, INPUTS).classifies
    binary = Pool.from_model(line, INPUTS, outputs="logits")
    torch.testing.assert_close(binary.probs[:, 1].float(), line(INPUTS).detach().sigmoid()[:, 0])


@pytest.mark.parametrize("estimator", [LogisticRegression(C=0.01), SVC(C=0.5)])
def test_a_scikit_learn_classifier_is_scored_by_its_own_votes(estimator):
    names = np.array(["a", "b", "c"])[LABELS]
    pool = Pool.from_model(estimator.fit(INPUTS.numpy(), names), INPUTS.numpy())
    result = evaluate(pool, lambda rows: names[rows], 50, "accuracy")
    assert result.value == estimator.score(INPUTS.numpy(), names) < 1


def test_a_scikit_learn_regressor_gives_quantities():
    fitted = LinearRegression().fit(INPUTS.numpy(), LABELS.numpy())
    np.testing.assert_allclose(
        Pool.from_model(fitted, INPUTS.numpy()).predictions, fitted.predict(INPUTS.numpy())
    )


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_model_is_run_on_a_gpu_and_put_back(model):
    pool = Pool.from_model(model, INPUTS, device="cuda")
    torch.testing.assert_close(pool.probs, expected(model), atol=1e-3, rtol=0)
    assert model[0].weight.device.type == "cpu"


def test_classes_may_reorder_and_add_to_those_of_a_scikit_learn_model():
    fitted = LogisticRegression().fit(INPUTS.numpy(), np.array(["a", "b", "c"])[LABELS])
    pool = Pool.from_model(fitted, INPUTS.numpy(), classes=dict(enumerate("cdab")))
    np.testing.assert_allclose(pool.probs[:, [2, 3, 0]], fitted.predict_proba(INPUTS.numpy()))
    assert torch.equal(pool.predictions, pool.probs.argmax(1))


def test_margins_are_not_scored_as_probabilities():
    pool = Pool.from_model(SVC().fit(INPUTS.numpy(), LABELS.numpy()), INPUTS.numpy())
    with pytest.raises(InputError, match="every class's probability"):
        evaluate(pool, pytest.fail, 10, "brier")


def test_a_pool_does_not_keep_its_model_alive():
    held = weakref.ref(line := nn.Linear(6, 3))
    pool = Pool.from_model(line, INPUTS)
    del line
    gc.collect()
    assert held() is None and len(pool) == len(INPUTS)
