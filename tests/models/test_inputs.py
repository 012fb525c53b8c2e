"""The model gets what its owner would give it: every input, no label, and each row once."""

from collections import namedtuple
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from scipy import sparse
from torch import nn
from torch.nn.utils.rnn import pack_sequence, pad_packed_sequence, pad_sequence
from torch.utils.data import (
    DataLoader,
    IterableDataset,
    RandomSampler,
    StackDataset,
    SubsetRandomSampler,
    TensorDataset,
)

from alframe import InputError, Pool, herd
from alframe.models.forward import call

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
    "columns": NAMED | {"labels": ["cat"] * ROWS},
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


def test_forward_gets_each_batch_as_the_loader_gives_it():
    def forward(model, batch):
        ids, types, mask, _ = batch
        return model(ids, mask, types)

    model, data = model_of(lambda self, *parts: logits(*parts)), TensorDataset(IDS, TYPES, MASK, LABELS)
    check(Pool.from_model(model, data, forward=forward, batch_size=4), logits(IDS, MASK, TYPES))
    error = (logits(IDS, MASK, TYPES).argmax(1) != LABELS).double().mean()
    assert herd(data, ROWS, model=model, forward=forward).score(
        model, forward=forward
    ).value == pytest.approx(error)


def test_forward_may_call_what_is_no_module():
    check(Pool.from_model(logits, IDS, forward=lambda model, ids: model(ids).numpy()), logits(IDS))


def test_a_failing_model_is_called_once():
    calls = []
    with pytest.raises(InputError, match=r"ids=int64.*KeyError.*batch\['ids'\]"):
        Pool.from_model(model_of(lambda self, batch: calls.append(1) or batch["x"]), {"ids": IDS})
    assert calls == [1]


def test_labels_and_indices_are_not_taken_for_inputs():
    check(Pool.from_model(OPTIONAL, TensorDataset(IDS, LABELS)), logits(IDS))
    check(Pool.from_model(OPTIONAL, NAMED | {"idx": torch.arange(ROWS), "y": LABELS}), logits(IDS, MASK))


def test_a_model_may_take_the_whole_dict():
    model = model_of(lambda self, batch: logits(**batch))
    check(Pool.from_model(model, StackDataset(ids=IDS, labels=LABELS)), logits(IDS))


@pytest.mark.parametrize(
    ("model", "data", "message"),
    [
        (OPTIONAL, TensorDataset(IDS, LABELS, torch.arange(ROWS)), "unclear which of a batch's 3 items"),
        (KEYWORDS, TensorDataset(IDS, MASK, LABELS), r"model\(batch\[0\], attention_mask=batch\[1\]\)"),
        (OPTIONAL, TensorDataset(IDS, MASK, TYPES), "unclear which"),
        (OPTIONAL, TensorDataset(IDS, TYPES * MASK, LABELS), "unclear which"),
        (OPTIONAL, DataLoader(IDS, sampler=SubsetRandomSampler(range(9))), "Subset"),
        (OPTIONAL, DataLoader(IDS, sampler=RandomSampler(IDS, True)), "skip or repeat"),
        (OPTIONAL, DataLoader(IDS, None, sampler=[list(range(ROWS))]), "skip or repeat"),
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
    @dataclass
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


RAGGED = [ids[: int(mask.sum())] for ids, mask in zip(IDS, MASK, strict=True)]
# Each makes a batch of sequences, and reads it back as (rows, positions).
LAYOUTS = {
    "padded": (lambda rows: pad_sequence(rows, True), lambda batch: batch),
    "time first": (pad_sequence, lambda batch: batch.T),
    "packed": (lambda rows: pack_sequence(rows, False), lambda batch: pad_packed_sequence(batch, True)[0]),
    "flat": (
        lambda rows: (torch.cat(rows), torch.tensor([len(row) for row in rows])),
        lambda batch: pad_sequence(batch[0].split(batch[1].tolist()), True),
    ),
    "object": (lambda rows: SimpleNamespace(ids=pad_sequence(rows, True)), lambda batch: batch.ids),
}


@pytest.mark.parametrize(("make", "read"), LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("sorts", [False, True])
def test_rows_keep_their_places_through_a_collate_fn_and_only_one_that_sorts_loses_its_batches(
    make, read, sorts
):
    def forward(model, batch):
        sizes.append(len(ids := read(batch)))
        return logits(ids, ids > 0)

    sizes = []
    loader = DataLoader(RAGGED, 6, collate_fn=lambda rows: make(sorted(rows, key=len) if sorts else rows))
    check(Pool.from_model(nn.Identity(), loader, forward=forward), logits(IDS, MASK))
    assert sizes == ([1] * ROWS if sorts else [6, 6, 5])


def test_a_sort_is_noticed_in_a_late_batch_and_in_a_worker():
    rows = [*IDS[:-2], IDS[-2], IDS[-1, :2]]
    loader = DataLoader(
        rows, 3, num_workers=1, collate_fn=lambda rows: pad_sequence(sorted(rows, key=len), True)
    )
    padded = pad_sequence(rows, True)
    check(
        Pool.from_model(model_of(lambda self, ids: logits(ids, ids > 0)), loader), logits(padded, padded > 0)
    )
