"""A model's output is read for what it is, in whatever form the model comes."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from torch import nn

from alframe import InputError, Pool, evaluate
from alframe.models import pool_arguments

INPUTS = torch.randn(11, 6, generator=torch.Generator().manual_seed(0))
LOGITS = INPUTS[:, :3]
PROBS = LOGITS.double().softmax(1)
PETS = {0: "cat", 1: "dog", 2: "owl"}


class Model(nn.Module):
    def __init__(self, shape=lambda inputs: inputs[:, :3], **config):
        super().__init__()
        self.shape, self.config = shape, SimpleNamespace(**config)

    def forward(self, inputs):
        return self.shape(inputs)


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        (lambda x: {"embedding": x, "scores": x[:, :3]}, {}),
        (lambda x: {"features": x[:, :2], "species": x[:, :3]}, {}),
        (lambda x: SimpleNamespace(hidden=x, probs=x[:, :3].softmax(1)), {}),
        (lambda x: {"aux_logits": x[:, :3]}, {}),
        (lambda x: {"embedding": x[:, :3]}, {"outputs": {"logits": "embedding"}}),
        (lambda x: (x.sum(), x[:, :3]), {}),
        (lambda x: (x[:, :3], x), {}),
        (lambda x: (x[:, :3], x.argmax(1)), {}),
        (lambda x: (x, x[:, :3]), {"classes": ["a", "b", "c"]}),
        (lambda x: (x, x[:, :3]), {"outputs": {"logits": 1, "features": 0}}),
        (lambda x: x[:, :3, None, None], {}),
        (lambda x: x[:, :3].log_softmax(1).squeeze(), {"batch_size": 1}),
    ],
)
def test_the_scores_are_found(shape, options):
    torch.testing.assert_close(Pool.from_model(Model(shape), INPUTS, **options).probs.float(), PROBS.float())


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        (lambda x: (x, x[:, :3]), {}, "outputs={'logits': 1}"),
        (lambda x: (x.argmax(1), x), {}, "unclear which are its scores"),
        (lambda x: {"age": x[:, :3], "sex": x[:, :2]}, {}, "unclear which are its scores"),
        (lambda x: {"age": x[:, :3], "sex": x[:, :2], "embedding": x}, {}, "outputs={'logits': 'sex'}"),
        (lambda x: {"last_hidden_state": x[:, None], "pooler_output": x}, {}, "for an encoder's features"),
        (lambda x: {"Embedding": x}, {}, "for an encoder's features"),
        (lambda x: {"age": x}, {"outputs": {"logits": "sex"}}, "no entry 'sex', only 'age'"),
        (lambda x: x.sigmoid(), {}, "like a sigmoid's: say multilabel=True"),
        (lambda x: x.topk(2).indices, {}, "whole numbers"),
        (lambda x: x.reshape(-1, 2, 3), {}, "each token or pixel"),
        (lambda x: x.mean(0, keepdim=True), {}, "11 rows, but"),
        (lambda x: x[:, 0], {"classes": ["no", "yes"]}, "outputs='logits'"),
    ],
)
def test_unclear_outputs_are_refused(shape, options, message):
    with pytest.raises(InputError, match=message):
        Pool.from_model(Model(shape), INPUTS, **options)


def test_an_encoder_gives_its_layers_features_and_no_predictions():
    pool = Pool.from_model(nn.Sequential(nn.Tanh(), Model(lambda x: {"embedding": x})), INPUTS, layer="0")
    torch.testing.assert_close(pool.features, INPUTS.tanh())
    assert not pool.predicts


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (Model(), {"multilabel": True}),
        (Model(lambda x: x[:, :3].sigmoid()), {"multilabel": True}),
        (Model(lambda x: x[:, :3].sigmoid()), {"multilabel": True, "outputs": "probs"}),
        (Model(problem_type="multi_label_classification"), {}),
    ],
)
def test_several_labels_a_row_have_sigmoids(model, options):
    found = pool_arguments(model, INPUTS, **options)
    assert found["multilabel"]
    torch.testing.assert_close(found["probs"].float(), LOGITS.sigmoid())


@pytest.mark.parametrize("model", [OneVsRestClassifier(LogisticRegression()), RandomForestClassifier(3)])
def test_scikit_learn_may_give_several_labels_a_row(model):
    found = pool_arguments(model.fit(INPUTS.numpy(), (LOGITS > 0).int().numpy()), INPUTS)
    assert found["multilabel"]
    np.testing.assert_array_equal(found["probs"] > 0.5, model.predict(INPUTS.numpy()))


def test_id2label_names_the_classes_and_ids_still_count():
    pool = Pool.from_model(nn.DataParallel(Model(id2label=PETS)), INPUTS)
    assert list(pool.classes) == ["cat", "dog", "owl"]
    for labels in (LOGITS.argmax(1).numpy(), np.array(list(PETS.values()))[LOGITS.argmax(1)]):
        assert evaluate(pool, lambda rows, labels=labels: labels[rows.numpy()], 11).value == 0


def test_classes_are_matched_to_id2label_by_name():
    pool = Pool.from_model(Model(id2label=PETS), INPUTS, classes=["OWL", "FOX", "CAT", "DOG"])
    torch.testing.assert_close(pool.probs[:, [2, 3, 0]], PROBS)
    renamed = Pool.from_model(Model(id2label=PETS), INPUTS, classes={"b": 1, "a": 0, "c": 2})
    assert list(renamed.classes) == ["a", "b", "c"]
    torch.testing.assert_close(renamed.probs, PROBS)
    with pytest.raises(InputError, match="must hold the model's own"):
        Pool.from_model(Model(id2label=PETS), INPUTS, classes=["dog", "cat", "bird"])


def test_id2label_may_repeat_a_name_or_hold_placeholders_but_not_other_numbers():
    def classes(*names, **options):
        return list(Pool.from_model(Model(id2label=dict(enumerate(names))), INPUTS, **options).classes)

    assert classes("crane", "owl", "crane") == ["crane (0)", "owl", "crane (2)"]
    assert classes("LABEL_0", "LABEL_1", "LABEL_2") == classes("1", "2", "3", classes=range(3)) == [0, 1, 2]
    with pytest.raises(InputError, match="names its classes by numbers"):
        classes("1", "2", "3")


def test_a_scikit_learn_models_classes_may_be_renamed():
    fitted = LogisticRegression().fit(INPUTS.numpy(), np.array(["x", "y", "z"])[LOGITS.argmax(1)])
    pool = Pool.from_model(fitted, INPUTS.numpy(), classes=PETS)
    assert pool.predictions.tolist() == fitted.predict_proba(INPUTS.numpy()).argmax(1).tolist()


class Merging(nn.Linear):
    """Like LoRA, it changes its weights with its mode."""

    def train(self, mode=True):
        if mode != self.training:
            self.weight.data += -1 if mode else 1
        return super().train(mode)


def test_modes_are_put_back_through_train():
    model = nn.Sequential(Merging(6, 3), nn.Dropout().eval())
    before = model[0].weight.clone()
    Pool.from_model(model, INPUTS)
    torch.testing.assert_close(model[0].weight, before)
    assert [module.training for module in model.modules()] == [True, True, False]


class Scaled(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Linear(6, 3)

    def forward(self, inputs, scale):
        return {"logits": self.body(inputs) * scale}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "convert",
    [
        lambda model, example: torch.jit.freeze(torch.jit.trace(model, example, strict=False)),
        lambda model, example: torch.export.export(model, example),
        lambda model, example: torch.compile(model, backend="eager"),
    ],
    ids=["traced", "exported", "compiled"],
)
def test_a_converted_model_gives_the_originals_outputs(convert):
    model, scale = Scaled().eval(), INPUTS[:, :1]
    converted = convert(model, (INPUTS[:4], scale[:4]))
    for data in (
        {"scale": scale, "inputs": INPUTS, "y": scale},
        list(zip(INPUTS, scale, scale, strict=True)),
    ):
        found = pool_arguments(converted, data)
        torch.testing.assert_close(found["logits"], model(INPUTS, scale)["logits"].detach())


def test_a_default_device_and_dtype_change_nothing():
    model, data = nn.Linear(6, 3), list(INPUTS)
    expected = model(INPUTS).detach()
    torch.set_default_dtype(torch.float64)
    try:
        with torch.device("meta"):
            found = pool_arguments(model, data, layer=model)
    finally:
        torch.set_default_dtype(torch.float32)
    torch.testing.assert_close([found["logits"], found["features"]], [expected] * 2)


def test_an_encoder_gives_features_alone():
    encoder, steps = nn.Sequential(nn.Linear(2, 5)), INPUTS.view(11, 3, 2)
    with pytest.raises(InputError, match="give layer= and outputs="):
        Pool.from_model(encoder, steps, layer="0")
    pool = Pool.from_model(encoder, steps, layer="0", outputs={})
    assert not pool.predicts
    torch.testing.assert_close(pool.features, encoder(steps).mean(1).detach())


def test_a_tied_vote_on_a_label_goes_as_the_model_itself_decides():
    model = KNeighborsClassifier(2).fit(INPUTS.numpy(), (LOGITS > 0).int().numpy())
    pool = Pool.from_model(model, INPUTS)
    assert (pool.probs == 0.5).any()
    np.testing.assert_array_equal(pool.predictions, model.predict(INPUTS.numpy()))


def test_a_dict_of_classes_means_the_same_with_a_model_as_without():
    label2id = {"0": 1, "1": 2, "2": 0}
    assert Pool.from_model(Model(), INPUTS, classes=label2id).classes == ("2", "0", "1")
    assert Pool(logits=LOGITS, classes=label2id).classes == ("2", "0", "1")
