"""Checks each kind's census against its usual scorer, and runs real models through docs/structured.md.

    pip install jiwer pytrec_eval-terrier seqeval torchmetrics
    python scripts/check_structured.py
    pip install piper-tts scikit-image timm transformers
    python scripts/check_structured.py models

The models and a voice are downloaded from Hugging Face. pycocotools is checked in tests/kinds.
"""

import re
import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

import alframe


def census(pool: alframe.Pool, labels: list[Any], metric: str | None = None) -> float:
    return alframe.evaluate(pool, lambda rows: [labels[row] for row in rows], len(pool), metric).value


def agree(kind: str, said: Any, labels: Any, expected: dict[str, float]) -> None:
    for metric, value in expected.items():
        found = census(alframe.Pool(predictions=said, kind=kind), labels, metric)
        print(f"{kind:8}{metric:18}{found:.6f} {value:.6f}")
        assert abs(found - value) < 1e-6


def scorers() -> None:
    import jiwer
    import pytrec_eval
    from seqeval import metrics
    from torchmetrics.classification import MulticlassF1Score, MulticlassJaccardIndex

    rng = np.random.default_rng(0)
    said, true = (
        torch.from_numpy(rng.choice(values, (40, 6, 7))) for values in ([0, 1, 2, 4], [0, 1, 3, 255])
    )
    scores = {"miou": MulticlassJaccardIndex, "dice": MulticlassF1Score}
    agree(
        "masks",
        said,
        true,
        {key: float(make(6, ignore_index=255)(said, true)) for key, make in scores.items()},
    )

    said, true = (
        ["".join(rng.choice([*"aAbé,   \t"], n)) for n in rng.integers(0, 30, 300)] for _ in range(2)
    )
    agree("text", said, true, {"wer": jiwer.wer(true, said), "cer": jiwer.cer(true, said)})

    tags, lengths = (
        ["O", *(f"{part}-{kind}" for part in "BIES" for kind in ("PER", "A-B"))],
        rng.integers(1, 9, 900),
    )
    said, true = ([rng.choice(tags, n).tolist() for n in lengths] for _ in range(2))
    names = ("f1", "precision", "recall")
    agree(
        "tags",
        said,
        true,
        {f"entity_{name}": getattr(metrics, f"{name}_score")(true, said) for name in names},
    )

    said, true = (
        [
            {f"d{one}": int(rng.integers(-1, top)) for one in rng.choice(30, size)}
            for size in rng.integers(1, 20, 200)
        ]
        for top in (9, 4)
    )
    names = {"ndcg@10": "ndcg_cut_10", "ndcg": "ndcg", "recall@5": "recall_5", "mrr": "recip_rank"}
    grades, run = ({str(query): one for query, one in enumerate(rows)} for rows in (true, said))
    found = pytrec_eval.RelevanceEvaluator(grades, {*names.values()}).evaluate(run).values()
    agree("ranking", said, true, {ours: np.mean([one[key] for one in found]) for ours, key in names.items()})


def models() -> None:
    from huggingface_hub import hf_hub_download
    from piper import PiperVoice
    from scipy.signal import resample_poly
    from skimage import data

    texts = ["Angela Merkel flew to Paris.", "The train leaves at noon.", "She works for Siemens in Munich."]
    tags = [["B-PER", "I-PER", "O", "O", "B-LOC"], ["O"] * 5, ["O", "O", "O", "B-ORG", "O", "B-LOC"]]
    voice = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    speaker = PiperVoice.load(
        *(hf_hub_download("rhasspy/piper-voices", voice + end) for end in ("", ".json"))
    )
    sounds = (np.hstack([part.audio_float_array for part in speaker.synthesize(text)]) for text in texts)
    found = {
        "alframe": alframe,
        "photos": [Image.fromarray(photo()) for photo in (data.chelsea, data.coffee, data.astronaut)],
        "sentences": [text.rstrip(".").split() for text in texts],
        "waves": [resample_poly(sound, 16_000, speaker.config.sample_rate) for sound in sounds],
    }
    guide = (Path(__file__).parents[1] / "docs/structured.md").read_text()
    exec(re.findall(r"^```py\n(.*?)^```", guide, re.M | re.S)[0], found)
    # The boxes are model-labelled: a cat, a cup and a spoon, and a person, by COCO's numbers.
    boxes = [([[0, 0, 410, 300]], [17]), ([[170, 18, 412, 305], [325, 65, 425, 328]], [47, 50])]
    boxes += [([[18, 15, 365, 512]], [1])]
    labels = {"detections": [{"boxes": one, "labels": numbers} for one, numbers in boxes]}
    for name, true in (labels | {"tags": tags, "transcripts": texts}).items():
        print(
            name, repr(alframe.evaluate(found[name], lambda rows, true=true: [true[row] for row in rows], 3))
        )


if __name__ == "__main__":
    models() if sys.argv[1:] == ["models"] else scorers()
