"""Running a user's model beside a plain forward loop, and each structured kind beside its usual scorer."""

import contextlib
import io
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch
from bench_structured import Rows, boxes, run
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader, Dataset, TensorDataset

import alframe
from alframe import Pool
from speed import Job, case

BATCH = 256


def perceptron(rows: int) -> tuple[nn.Module, TensorDataset]:
    """A model so small that any overhead shows."""
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(64, 128), nn.ReLU(), nn.Linear(128, 10))
    return model, TensorDataset(torch.randn(rows, 64), torch.randint(10, (rows,)))


def convolutional(rows: int) -> tuple[nn.Module, TensorDataset]:
    torch.manual_seed(0)
    body = nn.Sequential(nn.Conv2d(3, 16, 3, 2), nn.ReLU(), nn.Conv2d(16, 32, 3, 2), nn.ReLU())
    model = nn.Sequential(body, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(32, 10))
    return model, TensorDataset(torch.randn(rows, 3, 32, 32), torch.randint(10, (rows,)))


@torch.no_grad()
def forward_loop(model: nn.Module, batches: Any) -> Tensor:
    return torch.cat([model(inputs) for inputs, _ in batches]).softmax(1)


def beside_loop(work: Any, model: nn.Module, data: Any) -> Job:
    loader = data if isinstance(data, DataLoader) else DataLoader(data, BATCH)
    return Job(work, partial(forward_loop, model, loader), "forward loop")


@case(10_000, 1_000_000)
def tensor(rows: int) -> Job:
    model, data = perceptron(rows)
    batches = [*zip(*(column.split(BATCH) for column in data.tensors), strict=True)]
    work = partial(Pool.from_model, model, data.tensors[0])
    return Job(work, partial(forward_loop, model, batches), "forward loop", data.tensors[0].nbytes)


@case(10_000, 300_000)
def dataset(rows: int) -> Job:
    model, data = perceptron(rows)
    return beside_loop(partial(Pool.from_model, model, data), model, data)


@case(2000, 50_000)
def images(rows: int) -> Job:
    model, data = convolutional(rows)
    return beside_loop(partial(Pool.from_model, model, data, layer="0"), model, data)


@case(2000, 100_000)
def own_collate_fn(rows: int) -> Job:
    """Sequences that the loader pads. It must be checked that it does not sort them too."""

    def pad(items: list[Tensor]) -> tuple[Tensor, None]:
        return pad_sequence(items, batch_first=True), None

    torch.manual_seed(0)
    model = nn.Sequential(nn.EmbeddingBag(1000, 128, padding_idx=0), nn.ReLU(), nn.Linear(128, 10))
    sequences: Any = [torch.randint(1, 1000, (length,)) for length in torch.randint(5, 100, (rows,))]
    loader = DataLoader(sequences, 64, collate_fn=pad)
    return beside_loop(partial(Pool.from_model, model, loader), model, loader)


@case(2000, 100_000)
def token_lists(rows: int) -> Job:
    """Items of plain lists, as a tokenizer leaves them in a Hugging Face data set."""
    torch.manual_seed(0)
    model = nn.Sequential(nn.EmbeddingBag(1000, 128), nn.ReLU(), nn.Linear(128, 10))
    data: Any = [{"input": ids, "label": 0} for ids in torch.randint(1000, (rows, 128)).tolist()]
    loader = DataLoader(data, BATCH, collate_fn=lambda items: (torch.tensor([x["input"] for x in items]), 0))
    return beside_loop(partial(Pool.from_model, model, data), model, loader)


@case(2000, 50_000)
def herd(rows: int) -> Job:
    model, data = convolutional(rows)
    return beside_loop(partial(alframe.herd, data, rows // 50, model=model, layer="0"), model, data)


@case(200, 5000)
def score(rows: int) -> Job:
    """Against a loop over the test set's rows alone."""
    model, data = convolutional(10 * rows)
    test = alframe.herd(data, rows, model=model)
    return beside_loop(partial(test.score, model), model, test.subset)


def beside_scorer(kind: str, said: Rows, labels: Rows, scorer: Any, name: str) -> Job:
    """A pool, and an estimate with its interval from a tenth of it, against the scorer on the whole."""
    return Job(lambda: run(Pool(predictions=said, kind=kind), labels, len(said) // 10), scorer, name)


@case(500, 5000)
def kind_boxes(rows: int) -> Job:
    said, labels = boxes(rows, 80, false=94)
    true, found = (
        [
            {"image_id": row, "bbox": [*box[:2], *box[2:] - box[:2]], "category_id": number, "score": score}
            for row, one in enumerate(side)
            for box, number, score in zip(
                one["boxes"], one["labels"], one.get("scores", one["labels"]), strict=True
            )
        ]
        for side in (labels, said)
    )

    def scorer() -> None:
        coco = COCO()
        coco.dataset = {
            "info": {},
            "images": [{"id": row} for row in range(rows)],
            "categories": [{"id": number} for number in range(80)],
            "annotations": [one | {"id": n, "area": 1, "iscrowd": 0} for n, one in enumerate(true, 1)],
        }
        with contextlib.redirect_stdout(io.StringIO()):
            coco.createIndex()
            evaluation = COCOeval(coco, coco.loadRes(found), "bbox")
            evaluation.evaluate()
            evaluation.accumulate()

    return beside_scorer("boxes", said, labels, scorer, "pycocotools")


@case(300, 5000)
def kind_masks(rows: int) -> Job:
    """Blocks of 21 classes in 256 x 256 pixels, which the model shifts."""
    blocks = np.random.default_rng(0).integers(-40, 21, (rows, 8, 8)).clip(0).astype(np.uint8)
    labels = [*blocks.repeat(32, 1).repeat(32, 2)]
    said = [np.roll(label, 3, 1) for label in labels]

    def scorer() -> Any:
        pairs = zip(labels, said, strict=True)
        return sum(np.bincount((21 * one.astype(int) + other).ravel(), minlength=441) for one, other in pairs)

    return beside_scorer("masks", said, labels, scorer, "confusion matrix")


class Noise(Dataset[Tensor]):
    """Masks that do not compress, which is the hardest case for memory."""

    def __init__(self, rows: int) -> None:
        self.rows = rows

    def __len__(self) -> int:
        return self.rows

    def __getitem__(self, row: int) -> Tensor:
        return torch.from_numpy(np.random.default_rng(row).integers(0, 21, (512, 512), np.uint8))


@case(300, 10_000)
def segmenter(rows: int) -> Job:
    def read() -> None:
        for _ in DataLoader(data):
            pass

    data = Noise(rows)
    return Job(partial(Pool.from_model, nn.Identity(), data, kind="masks"), read, "read", rows * 512**2)


def with_slips(rows: int, tokens: list[str]) -> tuple[Rows, Rows]:
    """Sequences of 5 to 40 tokens, of which a model gets one in ten wrong."""
    random = np.random.default_rng(0)
    labels = [random.choice(tokens, length) for length in random.integers(5, 40, rows)]
    said = [np.where(random.random(len(one)) < 0.1, random.choice(tokens, len(one)), one) for one in labels]
    return [one.tolist() for one in said], [one.tolist() for one in labels]


@case(2000, 100_000)
def kind_text(rows: int) -> Job | None:
    if not find_spec("jiwer"):
        return None
    import jiwer

    said, labels = ([*map(" ".join, side)] for side in with_slips(rows, [f"word{n}" for n in range(99)]))
    return beside_scorer("text", said, labels, partial(jiwer.wer, labels, said), "jiwer")


@case(2000, 100_000)
def kind_tags(rows: int) -> Job | None:
    if not find_spec("seqeval"):
        return None
    from seqeval.metrics import f1_score

    said, labels = with_slips(rows, ["O"] * 20 + ["B-PER", "I-PER", "B-LOC", "I-LOC"])
    return beside_scorer("tags", said, labels, partial(f1_score, labels, said), "seqeval")


@case(1000, 50_000)
def kind_ranking(rows: int) -> Job | None:
    """A hundred scored documents a query, of which some are judged."""
    if not find_spec("pytrec_eval"):
        return None
    from pytrec_eval import RelevanceEvaluator

    random = np.random.default_rng(0)
    said = [{f"d{n}": score for n, score in enumerate(random.random(100).tolist())} for _ in range(rows)]
    labels = [{f"d{n}": int(random.integers(3)) for n in random.choice(100, 20)} for _ in range(rows)]
    grades, scores = ({str(query): one for query, one in enumerate(side)} for side in (labels, said))

    def scorer() -> Any:
        return RelevanceEvaluator(grades, {"ndcg_cut_10"}).evaluate(scores)

    return beside_scorer("ranking", said, labels, scorer, "pytrec_eval")
