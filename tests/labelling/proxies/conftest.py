import hashlib
import json
from pathlib import Path

import numpy as np
import pytest

from alframe.cli import main

TASKS = {"sums": 70, "capital_cities": 50}


@pytest.fixture
def alframe(tmp_path, monkeypatch, capsys):
    """Runs a command in a scratch folder, and returns what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        found, printed = main(line.split()), capsys.readouterr()
        assert found == status, printed.err
        return printed.out + printed.err

    return run


@pytest.fixture
def lm_eval(alframe):
    """Writes logs as lm-evaluation-harness 0.4.13 does, and returns the model's acc on every document."""

    def run(folder, skill, samples=None, time="2025-01-01T00-00-00.000000"):
        random, results = np.random.default_rng(round(100 * skill) + 500), {}
        Path(folder).mkdir(parents=True, exist_ok=True)
        for task, size in TASKS.items():
            right = 1.0 * (np.sin(np.arange(size) * 7) * 3 + skill + random.logistic(size=size) > 0)
            results |= {f"{task}/{place}": score for place, score in enumerate(right)}
            lines = []
            for place in range(size) if samples is None else samples.get(task, ()):
                doc = {"question": f"{task} {place} \N{LINE SEPARATOR} é"}
                digest = hashlib.sha256(json.dumps(doc, indent=2, ensure_ascii=False).encode()).hexdigest()
                line = {"doc_id": place, "doc": doc, "target": "0", "resps": [], "filtered_resps": []}
                line |= {"filter": "none", "metrics": ["acc", "acc_norm", "f1"], "doc_hash": digest}
                line |= {"acc": right[place], "acc_norm": 1 - right[place], "f1": [0, 1]}
                lines.append(json.dumps(line, ensure_ascii=False) + "\n")
            if lines:
                Path(folder, f"samples_{task}_{time}.jsonl").write_text("".join(lines), encoding="utf-8")
        return results

    return run


@pytest.fixture
def logs(lm_eval):
    """The results of nine earlier models, whose logs are in logs/."""
    return [lm_eval(f"logs/model-{number}", number / 4 - 1) for number in range(9)]
