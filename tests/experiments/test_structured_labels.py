"""`experiment=model` on a segmenter."""

from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.metrics import jaccard_score

MINE = """
import torch

def data():
    images = torch.rand(40, 3, 4, 4, generator=torch.Generator().manual_seed(0))
    return torch.utils.data.TensorDataset(images, images[:, :2].argmax(1))
"""
COMMAND = (
    "experiment=model model._target_=torch.nn.Identity test._target_=segments.data budget=10 replicates=2"
)


@pytest.fixture(autouse=True)
def segments(run):
    Path("segments.py").write_text(MINE)


def test_a_segmenters_truth_is_its_mean_iou_on_the_whole_test_set(run):
    images = torch.rand(40, 3, 4, 4, generator=torch.Generator().manual_seed(0))
    expected = jaccard_score(images[:, :2].argmax(1).flatten(), images.argmax(1).flatten(), average="macro")
    results = run(f"{COMMAND} problem.kind=masks metric=miou checkpoints=1").results()
    np.testing.assert_allclose(results.truth, expected)


@pytest.mark.parametrize(
    ("keys", "advice"), [("problem.kind=masks", "metric=miou"), ("metric=miou", "problem.kind=masks")]
)
def test_a_kind_and_its_metric_need_each_other(run, keys, advice):
    job = run(f"{COMMAND} {keys}")
    assert job.status == 2 and advice in job.err
