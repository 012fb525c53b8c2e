"""Hugging Face pipelines, by a stand-in. scripts/check_ecosystem.py does the same with the real library."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

from alframe import InputError, Pool

LOGITS = torch.randn(11, 3, generator=torch.Generator().manual_seed(0))
TEXTS, PETS = [str(row) for row in range(11)], ["cat", "dog", "owl"]


class TextClassificationPipeline:
    """A text is a row of LOGITS, from which that of its pair is taken away."""

    task, tokenizer, postprocess = "", None, None

    def __init__(self, activation, names=PETS, **config):
        self.model, self.activation, self.names = nn.Identity(), activation, names
        self.model.config = SimpleNamespace(id2label=dict(enumerate(names)), **config)

    def __call__(self, texts, batch_size, top_k):
        logits = torch.stack([self.logits(text) for text in texts])[:, : len(self.names)]
        best = self.activation(self.model(logits)).topk(top_k)
        rows = map(zip, best.indices.tolist(), best.values.tolist())
        return [[{"label": self.names[place], "score": score} for place, score in row] for row in rows]

    def logits(self, text):
        if isinstance(text, dict):
            return self.logits(text["text"]) - self.logits(text["text_pair"])
        return LOGITS[int(text)]


class ZeroShotClassificationPipeline(TextClassificationPipeline):
    def __call__(self, texts, candidate_labels, multi_label=False):
        logits = torch.stack([self.logits(text) for text in texts])
        scores = logits.sigmoid() if multi_label else logits.softmax(1)
        return [{"labels": candidate_labels[::-1], "scores": row[::-1]} for row in scores.tolist()]


SOFTMAX = TextClassificationPipeline(nn.Softmax(1))


def check(pool, probs):
    np.testing.assert_allclose(pool.probs, probs, atol=1e-6)


@pytest.mark.parametrize(
    "data",
    [
        TEXTS,
        pd.Series(TEXTS),
        [(text, "Cat") for text in TEXTS],
        [{"sentence": t, "label": 1} for t in TEXTS],
    ],
)
def test_every_class_comes_in_the_models_order(data):
    pool = Pool.from_model(SOFTMAX, data, batch_size=4)
    assert list(pool.classes) == PETS
    check(pool, LOGITS.softmax(1))


def test_classes_of_one_name_keep_their_own_scores():
    check(Pool.from_model(TextClassificationPipeline(nn.Softmax(1), ["crane"] * 3), TEXTS), LOGITS.softmax(1))


@pytest.mark.parametrize("outputs", [None, "logits", "probs"])
def test_a_multi_label_head_gets_one_sigmoid(outputs):
    pipeline = TextClassificationPipeline(torch.sigmoid, problem_type="multi_label_classification")
    check(Pool.from_model(pipeline, TEXTS, outputs=outputs), LOGITS.sigmoid())
    check(Pool.from_model(SOFTMAX, TEXTS, outputs=outputs, multilabel=True), LOGITS.sigmoid())


@pytest.mark.parametrize(
    ("activation", "outputs"),
    [(torch.sigmoid, "logits"), (torch.sigmoid, "probs"), (nn.Identity(), "logits")],
)
def test_one_logit_gets_one_sigmoid(activation, outputs):
    pool = Pool.from_model(TextClassificationPipeline(activation, ["LABEL_0"]), TEXTS, outputs=outputs)
    np.testing.assert_allclose(pool.probs[:, 1], LOGITS[:, 0].sigmoid(), atol=1e-6)


@pytest.mark.parametrize("multilabel", [False, True])
def test_a_zero_shot_pipeline_follows_multilabel(multilabel):
    pool = Pool.from_model(ZeroShotClassificationPipeline(None), TEXTS, classes=PETS, multilabel=multilabel)
    check(pool, LOGITS.sigmoid() if multilabel else LOGITS.softmax(1))


@pytest.mark.parametrize(
    "form", [lambda a, b: (a, b), lambda a, b: [a, b], lambda a, b: ((a, b), 0), lambda a, b: (a, b, "cat")]
)
def test_a_pair_of_texts_keeps_its_second(form):
    check(Pool.from_model(SOFTMAX, list(map(form, TEXTS, TEXTS[::-1]))), (LOGITS - LOGITS.flip(0)).softmax(1))


@pytest.mark.parametrize(
    ("pipeline", "data", "message"),
    [
        (SOFTMAX, ["0", "1", "2", None], "row 3 is missing"),
        (SOFTMAX, ["0", "1", "2", np.nan], "row 3 is missing"),
        (SOFTMAX, ["0", "1", "2", "99"], "rows 2 to 3: Index"),
        (SOFTMAX, [("0", "yes"), ("1", "no")], "its label or its pair"),
        (TextClassificationPipeline(torch.sigmoid), TEXTS, "like a sigmoid's"),
    ],
)
def test_a_refusal_names_its_cause(pipeline, data, message):
    with pytest.raises(InputError, match=message):
        Pool.from_model(pipeline, data, batch_size=2)
