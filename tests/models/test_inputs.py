"""The model gets what its owner would give it: every input, no label, and each row once."""

from collections import namedtuple
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from scipy import sparse
from torch import nn
from torch.utils.data import DataLoader, IterableDataset, StackDataset, SubsetRandomSampler, TensorDataset

from alframe import InputError, Pool
from alframe.models import call

GENERATOR = torch.Generator().manual_seed(0)
ROWS = 17
IDS = torch.randint(1, 9, (ROWS, 6), generator=GENERATOR)
MASK = (torch.arange(6) < torch.randint(1, 7, (ROWS, 1), generator=GENERATOR)).long()
TYPES = (torch.arange(6) > 2).long().expand(ROWS, 6)
LABELS = IDS[:, 0] % 3
WORDS = torch.randn(9, 3, generator=GENERATOR)


def logits(ids, mask=None, types=None):
    mask = torch.ones_like(ids) if mask is None else mask
    return (WORDS[ids] * mask[..., None] * (1 if types is None else 1 + types[..., None])).sum(1)


def model_of(forward):
    return type("Model", (nn.Module,), {"forward": forward})()


def check(pool, expected):
    torch.testing.assert_close(pool.probs.float(), expected.softmax(1).float())


OPTIONAL = model_of(lambda self, input_ids, attention_mask=None: logits(input_ids, attention_mask))
REQUIRED = model_of(lambda self, input_ids, attention_mask: logits(input_ids, attention_mask))
DECODER = model_of(
    lambda self, input_ids=None, past=None, attention_mask=None, labels=None: logits(
        input_ids, attention_mask
    )
)
KEYWORDS = model_of(lambda self, input_ids, **more: OPTIONAL(input_ids, **more))
NAMED = {"input_ids": IDS, "attention_mask": MASK}
TUPLES = {
    "with labels": TensorDataset(IDS, MASK, LABELS),
    "without labels": TensorDataset(IDS, MASK),
    "nested": [((ids, mask), 0) for ids, mask in zip(IDS, MASK, strict=True)],
}
DICTS = {
    "columns": NAMED | {"labels": ["cat"] * ROWS, "idx": torch.arange(ROWS)},
    "lists": {key: column.tolist() for key, column in NAMED.items()},
    "items": StackDataset(attention_mask=MASK.tolist(), input_ids=IDS.tolist(), label=LABELS),
    "nested": StackDataset(StackDataset(**NAMED), LABELS),
}


@pytest.mark.parametrize("model", [OPTIONAL, REQUIRED, DECODER, nn.DataParallel(OPTIONAL)])
@pytest.mark.parametrize("data", TUPLES.values(), ids=TUPLES)
def test_a_mask_in_a_tuple_reaches_the_model(model, data):
    check(Pool.from_model(model, data, batch_size=4), logits(IDS, MASK))


@pytest.mark.parametrize("model", [OPTIONAL, REQUIRED, DECODER, KEYWORDS, nn.DataParallel(KEYWORDS)])
@pytest.mark.parametrize("data", DICTS.values(), ids=DICTS)
def test_a_mask_in_a_dict_reaches_the_model(model, data):
    check(Pool.from_model(model, data, batch_size=4), logits(IDS, MASK))


@pytest.mark.parametrize("order", [(MASK, TYPES), (TYPES, MASK)])
def test_the_mask_is_told_from_token_types_in_either_order(order):
    model = model_of(lambda self, ids, mask=None, types=None: logits(ids, mask, types))
    check(Pool.from_model(model, TensorDataset(IDS, *order, LABELS)), logits(IDS, MASK, TYPES))


def test_labels_and_indices_are_not_taken_for_inputs():
    check(Pool.from_model(OPTIONAL, TensorDataset(IDS, LABELS)), logits(IDS))
    plain = model_of(lambda self, ids, flip=False: logits(ids))
    check(Pool.from_model(plain, TensorDataset(IDS, LABELS, torch.arange(ROWS))), logits(IDS))
    check(Pool.from_model(plain, StackDataset(words=IDS, idx=torch.arange(ROWS), y=LABELS)), logits(IDS))


@pytest.mark.parametrize("reads", ["ids", "labels"])
def test_a_model_may_take_the_whole_dict(reads):
    model = model_of(lambda self, batch: {"loss": batch[reads].sum(), "logits": logits(batch["ids"])})
    check(Pool.from_model(model, StackDataset(ids=IDS, labels=LABELS)), logits(IDS))


@pytest.mark.parametrize(
    ("model", "data", "message"),
    [
        (OPTIONAL, TensorDataset(IDS, LABELS, torch.arange(ROWS)), "unclear which of a batch's 3 items"),
        (KEYWORDS, TensorDataset(IDS, MASK, LABELS), "name them"),
        (OPTIONAL, {"input_ids": IDS, "mask": MASK}, "'mask' and the model takes 'attention_mask'"),
        (OPTIONAL, {"input_ids": IDS, "attention_mask": MASK[1:]}, "lengths differ"),
        (OPTIONAL, {"input_ids": [[1, 2], [3]]}, "pad them"),
        (OPTIONAL, ["some", "text"], "tokenizer's output, or a pipeline"),
        (OPTIONAL, [(Image.new("L", (2, 2)), 0)], "transform"),
        (OPTIONAL, iter(IDS), "must be a Dataset"),
        (OPTIONAL, IDS[:0], "empty"),
        (nn.Linear(6, 3), IDS.byte(), r"uint8\[17, 6\].*scaled as they were in training"),
        (OPTIONAL, DataLoader(IDS, 4, collate_fn=lambda rows: torch.stack(rows)[:3]), "17 rows, but"),
    ],
)
def test_what_would_be_a_guess_is_refused(model, data, message):
    with pytest.raises(InputError, match=message):
        Pool.from_model(model, data)


@pytest.mark.parametrize(
    "form", [pd.DataFrame, sparse.coo_array, lambda rows: torch.tensor(rows).to_sparse()]
)
def test_a_table_of_whole_numbers_reaches_a_model_of_floats(form):
    model = nn.Sequential(nn.Flatten(), nn.Linear(6, 3))
    check(Pool.from_model(model, form(IDS.numpy()), layer="0", batch_size=5), model(IDS.float()).detach())


@pytest.mark.parametrize("form", [list, np.array, pd.Series, lambda texts: [(text, 0) for text in texts]])
def test_a_model_may_take_strings(form):
    model = model_of(lambda self, texts: logits(torch.tensor([list(map(int, text)) for text in texts])))
    texts = ["".join(map(str, row)) for row in IDS.tolist()]
    check(Pool.from_model(model, form(texts), batch_size=4), logits(IDS))


def test_every_tensor_of_a_nested_batch_is_moved_and_cast():
    @dataclass(frozen=True)
    class Extra:
        values: torch.Tensor

    class Model(nn.Linear):
        def forward(self, parts):
            return [parts["pair"].left, parts["pair"].right[0], parts["extra"].values]

    pair = namedtuple("Pair", "left right")(WORDS, [IDS])
    moved = call(
        Model(1, 1, device="meta", dtype=torch.half), ({"pair": pair, "extra": Extra(WORDS)}, LABELS)
    )
    assert [(part.device.type, part.dtype) for part in moved] == [
        ("meta", dtype) for dtype in (torch.half, torch.int64, torch.half)
    ]


class Stream(IterableDataset):
    def __iter__(self):
        return zip(IDS, LABELS, strict=True)


@pytest.mark.parametrize(
    "data",
    [
        Stream(),
        DataLoader(Stream(), 5, drop_last=True),
        DataLoader(Stream(), 5, num_workers=2, persistent_workers=True),
        DataLoader(IDS, 5, sampler=SubsetRandomSampler(range(ROWS))),
        DataLoader(IDS, batch_sampler=[list(range(1, ROWS)), [0]]),
        DataLoader(IDS.split(5), None, shuffle=True),
    ],
)
def test_each_row_comes_once_and_in_order(data):
    check(Pool.from_model(OPTIONAL, data), logits(IDS))


def test_a_subclass_of_the_loader_keeps_its_behaviour_and_its_state():
    class Reversing(DataLoader):
        def __iter__(self):
            return ((ids.flip(1)[:, :2], labels) for ids, labels in super().__iter__())

    generator = torch.Generator()
    state = generator.get_state()
    loader = Reversing(TensorDataset(IDS, LABELS), 5, shuffle=True, drop_last=True, generator=generator)
    check(Pool.from_model(OPTIONAL, loader), logits(IDS[:, -2:]))
    assert loader.drop_last and torch.equal(generator.get_state(), state)


def test_a_subclass_that_shuffles_for_itself_is_refused():
    class Own(DataLoader):
        def __iter__(self):
            return iter(self.dataset[torch.randperm(ROWS)].split(5))

    with pytest.raises(InputError, match="cannot be read in order"):
        Pool.from_model(OPTIONAL, Own(IDS, 5, shuffle=True))
