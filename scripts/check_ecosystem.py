"""Checks `Pool.from_model` and the learners against the real Lightning, transformers, datasets and timm.

    python -m pip install lightning transformers datasets timm
    python scripts/check_ecosystem.py

It downloads three small models. Each check sets alframe's result beside the library's own.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import datasets
import lightning
import numpy as np
import timm
import torch
import transformers
from PIL import Image
from torch import Tensor, nn
from torch.utils.data import DataLoader, TensorDataset

from alframe import InputError, Loop, Pool, Task, herd
from alframe.estimators import HeldOut
from alframe.experiments.problems.weights import load_weights
from alframe.learners import TorchLearner
from alframe.oracles import StoredLabels
from alframe.strategies import Badge

SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
TEXTS = ["a fine film", "dull, and far too long for what it has to say", "i loved it", "a waste of time"]
PAIRS = list(zip(["what is a film?"] * 4, TEXTS, strict=True))
Checks = Iterator[tuple[str, Any, Any]]


class Encoder(lightning.LightningModule):
    """As in Lightning's guide, `forward` gives embeddings."""

    def __init__(self, settings: Any = None) -> None:
        super().__init__()
        self.save_hyperparameters()
        self.model, self.head = nn.Linear(6, 8), nn.Linear(8, 2)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.model(inputs)

    def training_step(self, batch: Any) -> Tensor:
        return nn.functional.cross_entropy(self.head(self(batch[0])), batch[1])

    def configure_optimizers(self) -> Any:
        return torch.optim.Adam(self.parameters(), 0.1)


class Predictor(Encoder):
    def on_after_batch_transfer(self, batch: Any, dataloader_idx: int) -> Any:
        return [batch[0] / 2, batch[1]]

    def predict_step(self, batch: Any, batch_idx: int, dataloader_idx: int = 0) -> Tensor:
        return self.head(self(batch[0]))


class Blobs(lightning.LightningDataModule):
    def setup(self, stage: str) -> None:
        labels = torch.arange(60) % 2
        self.rows = TensorDataset(6 * torch.eye(6)[labels] + torch.randn(60, 6) / 2, labels)

    def train_dataloader(self) -> Any:
        return DataLoader(self.rows, 16, shuffle=True)

    def test_dataloader(self) -> Any:
        return DataLoader(self.rows, 16)


def refused(*arguments: Any, **options: Any) -> bool:
    try:
        Pool.from_model(*arguments, **options)
    except InputError:
        return True
    return False


def lightning_checks() -> Checks:
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    trainer = lightning.Trainer(max_epochs=1, enable_checkpointing=False, accelerator="cpu", **quiet)
    model, data = Predictor(argparse.Namespace(folder=Path("data"))), Blobs()
    trainer.fit(model, data)
    pool = Pool.from_model(model, data, layer="model")
    yield "predict_step", pool.probs, torch.cat(trainer.predict(model, data.test_dataloader())).softmax(1)
    yield "embeddings are refused", refused(Encoder(), data), True
    yield "a test set of a DataModule", herd(data, 60, model=model).score(model).value, 0
    learner = TorchLearner(Predictor())
    loop = Loop(Task(Pool(inputs=data, classes=range(2))), Badge(learner), HeldOut(learner, data))
    yield "a learner", loop.run(StoredLabels(data.rows.tensors[1]), 20).value, 0
    with tempfile.TemporaryDirectory() as folder:
        trainer.save_checkpoint(path := f"{folder}/last.ckpt")
        load_weights(whole := Predictor(), path)
    yield "a checkpoint", whole.head.weight.detach(), model.head.weight.detach()


def scores(pipeline: Any, inputs: Any) -> list[list[float]]:
    """The pipeline's own, in the order of the model's classes."""
    answers = ({one["label"]: one["score"] for one in row} for row in pipeline(inputs, top_k=9))
    return [[row[name] for name in pipeline.model.config.id2label.values()] for row in answers]


def pipeline_checks() -> Checks:
    made = transformers.pipeline("text-classification", SENTIMENT, device="cpu")
    model, tokenizer, expected = made.model, made.tokenizer, scores(made, TEXTS)
    yield "a pipeline", Pool.from_model(made, TEXTS, layer="distilbert", batch_size=3).probs, expected
    direct = transformers.TextClassificationPipeline(model=model, tokenizer=tokenizer, device="cpu")
    yield "one built directly", Pool.from_model(direct, TEXTS).probs, expected
    tokens = tokenizer(TEXTS, padding=True, return_tensors="pt")
    yield "its model", Pool.from_model(model, tokens, layer="distilbert").probs, expected
    pairs = TensorDataset(tokens["input_ids"], tokens["attention_mask"], torch.zeros(4))
    yield "(ids, mask, label)", Pool.from_model(model, pairs).probs, expected

    table = datasets.Dataset.from_dict({"text": TEXTS, "label": [0, 1, 0, 1]})
    table = table.cast_column("label", datasets.ClassLabel(names=["positive", "negative"]))
    yield "a ClassLabel in another order", herd(table, 4, model=made).score(made).value, 0
    table = table.map(lambda row, index: {**tokenizer(row["text"]), "idx": index}, with_indices=True)
    loader = DataLoader(
        table.remove_columns("text"), 3, collate_fn=transformers.DataCollatorWithPadding(tokenizer)
    )
    yield "the same through a collator", herd(loader, 4, model=model).score(model).value, 0
    learner = TorchLearner(model, epochs=1, learning_rate=1e-6)
    loop = Loop(
        Task(Pool(inputs=loader, classes=["NEGATIVE", "POSITIVE"])),
        Badge(learner, 1, 3),
        HeldOut(learner, loader),
    )
    yield "a learner", loop.run(StoredLabels([1, 0, 1, 0]), 4).value, 0

    model.config.problem_type = "multi_label_classification"
    for outputs in (None, "logits"):
        found = Pool.from_model(made, TEXTS, outputs=outputs).probs
        yield f"a multi-label head, outputs={outputs}", found, scores(made, TEXTS)
    model.config.problem_type = None

    reranker = transformers.pipeline("text-classification", RERANKER, device="cpu")
    expected = scores(reranker, [{"text": first, "text_pair": second} for first, second in PAIRS])
    found = Pool.from_model(reranker, PAIRS, outputs="logits").probs[:, 1:]
    yield "one logit, on pairs", found.logit(), torch.tensor(expected).double().logit()

    # Any model of two classes serves as one of entailment, since only the plumbing is checked.
    model.config.label2id, names = {"contradiction": 0, "entailment": 1}, ["joy", "boredom", "sport"]
    zero_shot = transformers.ZeroShotClassificationPipeline(model=model, tokenizer=tokenizer, device="cpu")
    for several in (False, True):
        answers = zero_shot(TEXTS, candidate_labels=names, multi_label=several)
        expected = [[one["scores"][one["labels"].index(name)] for name in names] for one in answers]
        found = Pool.from_model(zero_shot, TEXTS, classes=names, multilabel=several).probs
        yield f"zero-shot, multilabel={several}", found, expected


def image_checks() -> Checks:
    config = transformers.ResNetConfig(hidden_sizes=[8], depths=[1], id2label=dict(enumerate("abcdefg")))
    model, processor = (
        transformers.ResNetForImageClassification(config),
        transformers.ConvNextImageProcessor(),
    )
    made = transformers.pipeline(
        "image-classification", model.eval(), image_processor=processor, device="cpu"
    )
    images = [Image.new("RGB", (9, 9), (80 * row, 0, 99)) for row in range(3)]
    yield "an image pipeline", Pool.from_model(made, images).probs, scores(made, images)
    network, pixels = timm.create_model("resnet18.a1_in1k", pretrained=True).eval(), torch.rand(3, 3, 64, 64)
    found = Pool.from_model(network, pixels, layer="layer4").features
    yield "timm's features", found, network.forward_features(pixels).mean((2, 3)).detach()


if __name__ == "__main__":
    torch.manual_seed(0)
    failures = 0
    for checks in (lightning_checks, pipeline_checks, image_checks):
        for name, ours, theirs in checks():
            agrees = np.shape(ours) == np.shape(theirs) and np.allclose(ours, theirs, atol=1e-4)
            failures += not agrees
            print(f"{name:40}{'agrees' if agrees else f'DIFFERS: {ours} against {theirs}'}", flush=True)
    sys.exit(failures)
