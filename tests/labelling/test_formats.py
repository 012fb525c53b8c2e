"""A study is in format 1, which version 0.1.0 reads, until it holds something that 0.1.0 would misread."""

import json
import sqlite3
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from alframe import Pool, Study
from alframe.labelling.settings import Settings
from alframe.labelling.store import open_store

RELEASED = (
    "batch_size budget classes estimator images key level metric precision seed show spread strategy "
    "threshold"
)


@dataclass(frozen=True)
class Later(Settings):
    colour: str = "grey"


def sql(statement):
    with closing(sqlite3.connect("study/study.sqlite")) as connection:
        return connection.execute(statement).fetchone()[0]


@pytest.fixture
def study():
    study = Study("study")
    study.select(Pool(probs=[[0.9, 0.1], [0.2, 0.8], [0.4, 0.6]]), 2, metric="f1:1", strategy="stratified")
    return study


def test_a_study_that_uses_nothing_new_has_the_released_settings_and_format(study):
    study.record({study.pending[0]: 1})
    study.select(budget=3, add_classes=["other"])
    with open_store(Path("study"), write=True) as store:
        store.put_settings(Later(**vars(store.settings())))
    assert sql("PRAGMA user_version") == 1
    assert sorted(json.loads(sql("SELECT json FROM documents WHERE name = 'settings'"))) == RELEASED.split()


@pytest.mark.parametrize(
    "write",
    [
        lambda store: store.put_settings(Later(**vars(store.settings()), colour="red")),
        lambda store: store.put_settings(replace(store.settings(), metric="roc_auc")),
        lambda store: store.put_settings(replace(store.settings(), strategy="bald")),
        lambda store: store.put_document("pool", store.document("pool") | {"models": {"a": {"proxies": ""}}}),
        lambda store: store.put_document("other", []),
    ],
    ids=["setting", "metric", "strategy", "output", "document"],
)
def test_anything_new_moves_the_study_to_format_2_in_the_same_transaction(study, write):
    with suppress(KeyboardInterrupt), open_store(Path("study"), write=True) as store:
        write(store)
        raise KeyboardInterrupt
    assert sql("PRAGMA user_version") == 1
    with open_store(Path("study"), write=True) as store:
        write(store)
    assert sql("PRAGMA user_version") == 2
    assert len(study.pending) == 2
