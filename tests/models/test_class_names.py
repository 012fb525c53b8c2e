"""A data set's labels meet the model's classes by name, however each numbers them."""

from types import SimpleNamespace

import pytest
import torch
from torch import nn
from torch.utils.data import ConcatDataset, DataLoader, Subset, TensorDataset

from alframe import InputError, Loop, Pool, Task, evaluate, herd
from alframe.estimators import HeldOut
from alframe.learners import LogisticLearner
from alframe.oracles import StoredLabels
from alframe.strategies import Random

COLOURS = ["red", "green", "blue"]


def folder(*names):
    """As an ImageFolder, it numbers the classes that it has."""
    labels = torch.arange(12) % len(names)
    data = TensorDataset(9 * torch.eye(3)[[COLOURS.index(name) for name in names]][labels] - 4, labels)
    data.class_to_idx = {name: number for number, name in enumerate(names)}
    return data


def flawless(names=()):
    model = nn.Identity()
    model.config = SimpleNamespace(id2label=dict(enumerate(names)))
    return model


@pytest.mark.parametrize("names", [sorted(COLOURS), ["red", "blue"]])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda data: data,
        lambda data: DataLoader(Subset(data, range(11, -1, -1)), 5, shuffle=True),
        lambda data: ConcatDataset([Subset(data, range(6))] * 2),
    ],
)
def test_a_flawless_model_makes_no_error(names, wrap):
    data = wrap(folder(*names))
    test = herd(data, 12, model=flawless())
    assert test.score(flawless([name.upper() for name in COLOURS])).value == 0
    assert test.score(flawless(), classes=COLOURS).value == 0


@pytest.mark.parametrize(
    ("model", "data", "message"),
    [
        (flawless(COLOURS), folder(*sorted(COLOURS)), "give the labels as names"),
        (flawless(), folder("red", "blue"), r"2 classes \(red, blue\) are not the model's 3"),
    ],
)
def test_an_oracles_number_that_could_mean_two_classes_is_refused(model, data, message):
    with pytest.raises(InputError, match=message):
        evaluate(Pool.from_model(model, data), lambda rows: data.tensors[1][rows], 12)


def test_an_oracles_names_are_taken_and_its_numbers_where_both_agree():
    data, names = folder(*sorted(COLOURS)), sorted(COLOURS) * 4
    assert (
        evaluate(Pool.from_model(flawless(COLOURS), data), lambda rows: [names[r] for r in rows], 12).value
        == 0
    )
    data = folder(*COLOURS)
    assert evaluate(Pool.from_model(flawless(COLOURS), data), lambda rows: rows % 3, 12).value == 0


@pytest.mark.parametrize("classes", [None, range(3)])
def test_folders_named_by_the_models_ids_may_lack_one(classes):
    data = folder("red", "blue")
    data.class_to_idx = {"0": 0, "2": 1}
    assert herd(data, 12, model=flawless()).score(flawless(), classes=classes).value == 0


def test_joined_data_sets_that_number_their_classes_differently_are_refused():
    data = ConcatDataset([folder(*COLOURS), folder("red", "blue")])
    with pytest.raises(InputError, match="joined data sets"):
        herd(data, 24, model=flawless()).score(flawless())


@pytest.mark.parametrize("classes", [range(3), COLOURS])
def test_a_learners_test_set_may_lack_a_class(classes):
    train = folder(*COLOURS)
    estimator = HeldOut(LogisticLearner(), folder("blue", "red"))
    loop = Loop(Task(Pool(inputs=train, classes=classes)), Random(), estimator)
    assert loop.run(StoredLabels(train.tensors[1]), 12).value == 0
