"""Structured labels go through the one loop, and all that is built on it."""

import numpy as np
import pytest
import torch

from alframe import Evaluation, InputError, OracleError, Pool, Study, compare, evaluate, forecast
from alframe.kinds import Kind, RowMean

SECOND = {"boxes": "map_50", "masks": "dice", "text": "cer", "tags": "recall", "ranking": "mrr"}
BOX = {"boxes": [[0, 0, 4, 4]], "labels": [1], "scores": [0.9]}
every_kind = pytest.mark.parametrize("kind", SECOND)


def lookup(labels):
    return lambda rows: [labels[row] for row in rows.tolist()]


def holds(result, truth):
    return result.low <= truth <= result.high and 0 < result.high - result.low < 0.8


@every_kind
def test_labels_serve_other_metrics_groups_and_models(annotated, census, kind):
    good, bad, labels = annotated(kind)
    pool, oracle = Pool(predictions=good, kind=kind), lookup(labels)
    result = evaluate(pool, oracle, 45, seed=0, known={0: labels[0], 1: labels[1]})
    truth, other = census(kind, good, labels), census(kind, bad, labels)
    assert result.labels == 47 and holds(result, truth)
    assert holds(result.for_metric(SECOND[kind]), census(kind, good, labels, SECOND[kind]))
    assert holds(result.by_group(np.arange(120) % 2)[1], census(kind, good[1::2], labels[1::2]))
    carried = result.for_model(Pool(predictions=bad, kind=kind)).top_up(oracle, 60)
    assert holds(carried, other) and holds(carried.change, other - truth)


@every_kind
def test_a_comparison_finds_the_better_model(annotated, census, kind):
    good, bad, labels = annotated(kind)
    pools = {"good": Pool(predictions=good, kind=kind), "bad": Pool(predictions=bad, kind=kind)}
    found = compare(pools, lookup(labels), 70, seed=0)["good", "bad"]
    assert holds(found, census(kind, good, labels) - census(kind, bad, labels))
    assert found.low > 0 if found.greater_is_better else found.high < 0


def test_two_detectors_that_agree_need_no_label():
    found = compare([Pool(predictions=[BOX] * 9, kind="boxes") for _ in range(2)], lookup({}), 5)[0, 1]
    assert (found.labels, found.low, found.high) == (0, 0, 0)


def test_rows_on_which_two_rankers_agree_are_not_labelled(annotated):
    good, bad, labels = annotated("ranking")
    pools = [Pool(predictions=said, kind="ranking") for said in (good, bad[:5] + good[5:])]
    found = compare(pools, lookup(labels), 50)[0, 1]
    assert sorted(found.indices.tolist()) == [*range(5)] and found.low == found.high


@pytest.mark.parametrize("kind", ["boxes", "masks", "text", "tags"])
def test_a_gate_says_what_it_takes_for_the_worst_row(annotated, kind):
    good, _, labels = annotated(kind)
    result = evaluate(Pool(predictions=good, kind=kind), lookup(labels), 60, seed=0)
    easy = f"{result.metric}>=0.1" if result.greater_is_better else f"{result.metric}<=0.5"
    assert "all wrong" in str(result.require(easy))
    with pytest.raises(AssertionError, match="Undecided"):
        result.require(f"{result.metric}>={result.value}")


@every_kind
def test_pending_rows_widen_the_interval(annotated, kind):
    good, _, labels = annotated(kind)
    steps = Evaluation(Pool(predictions=good, kind=kind), seed=0)
    rows = steps.advance(40)
    steps.tell(lookup(labels)(rows[:36]), rows[:36])
    found = steps.result()
    assert found.low <= found.provisional[0] < found.provisional[1] <= found.high < found.low + 0.9


@every_kind
def test_an_oracle_may_index_a_numpy_array_which_gives_a_lone_label_bare(annotated, census, kind):
    good, _, labels = annotated(kind, 12)
    held = np.fromiter(labels, object)
    found = evaluate(Pool(predictions=good, kind=kind), lambda rows: held[rows], 12)
    assert found.value == census(kind, good, labels)


def test_runaway_transcripts_are_all_labelled():
    said = ["a b c"] * 600
    said[7::100] = ["a b c" + " again" * 100] * 6
    found = evaluate(Pool(predictions=said, kind="text"), lambda rows: ["a b c"] * len(rows), 64)
    assert found.value == pytest.approx(600 / 1800, rel=0.02)


def test_a_detectors_draw_is_balanced_on_its_scores():
    scores = np.random.default_rng(0).random(400)
    pool, means = Pool(predictions=[BOX | {"scores": [score]} for score in scores], kind="boxes"), []
    for seed in range(20):
        steps = Evaluation(pool, seed=seed)
        rows = steps.advance(32).numpy()
        means.append(np.average(scores[rows], weights=1 / steps.history.inclusion()[rows]))
    # Twenty runs measure a standard deviation to within a sixth.
    assert np.std(means) < scores.std() / 32**0.5 / 2


def test_the_default_seed_follows_the_predictions():
    first, same, other = (Pool(predictions=[["a"], [last]], kind="ranking").fingerprint for last in "bbc")
    assert first == same != other


@pytest.mark.parametrize(
    ("kind", "good", "bad", "message"),
    [
        ("boxes", BOX, BOX | {"boxes": [[5, 0, 4, 4]]}, "negative side"),
        ("boxes", BOX, BOX | {"labels": [9]}, "class 9"),
        ("boxes", BOX, BOX | {"labels": [1, 1]}, "for 1 boxes"),
        ("boxes", BOX, BOX | {"boxes": [[0, 0, 4, np.nan]]}, "finite"),
        ("boxes", BOX, None, "not a dict"),
        ("masks", np.ones((2, 3), int), np.ones((3, 2), int), r"size \(3, 2\)"),
        ("masks", np.ones((2, 3), int), np.full((2, 3), 7), "class 7"),
        ("masks", np.ones((2, 3), int), np.full((2, 3), 1 / 255), "whole numbers"),
        ("masks", np.ones((2, 3), int), np.full((2, 3), 257), "whole numbers"),
        ("text", "a", np.nan, "not text"),
        ("tags", ["O", "O"], ["O"], "1 tags"),
        ("tags", ["O", "O"], ["O", "PER"], "no tag"),
        ("ranking", {"a": 1}, ["a"], "not a dict"),
        ("ranking", {"a": 1}, {1: 1, "1": 0}, "twice"),
    ],
)
def test_a_bad_label_is_refused_with_its_row_and_the_others_are_kept(kind, good, bad, message):
    pool = Pool(predictions=[good] * 4, kind=kind, classes=range(3) if kind in ("boxes", "masks") else None)
    with pytest.raises(OracleError, match=f"row 2: the label .*{message}") as caught:
        evaluate(pool, lookup([good, good, bad, good]), 4, batch_size=4)
    assert sorted(caught.value.loop.labelled) == [0, 1, 3]
    assert caught.value.loop.run(lookup({2: good}), 4).labels == 4


def test_the_same_label_twice_is_no_change_and_another_conflicts():
    steps = Evaluation(Pool(predictions=[BOX] * 3, kind="boxes"))
    row = steps.advance(2)[:1]
    steps.tell([BOX], row)
    steps.tell([{key: torch.tensor(column) for key, column in BOX.items()}], row)
    with pytest.raises(InputError, match="conflicts"):
        steps.tell([BOX | {"labels": [2]}], row)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Pool(predictions=[BOX]), "kind="),
        (lambda: Pool(predictions=[["O"], ["O", "O"]]), "kind="),
        (lambda: Pool(predictions=[BOX], kind="box"), "unknown kind"),
        (lambda: Pool(predictions=[BOX, {"boxes": [], "labels": []}], kind="boxes"), "row 1 has no 'scores'"),
        (lambda: Pool(predictions=torch.rand(2, 1, 3, 3), kind="masks"), "threshold"),
        (lambda: Pool(predictions=[[[0, 255]]], kind="masks"), "classes end at 254"),
        (lambda: Pool(predictions=[["a", "a"]], kind="ranking"), "row 0 has the document 'a' twice"),
        (lambda: evaluate(Pool(predictions=["a"], kind="text"), None, 1, "accuracy"), "use 'wer'"),
        (lambda: evaluate(Pool(predictions=["a"], kind="text"), None, 1, "map"), "cannot score text"),
        (lambda: evaluate(Pool(predictions=["a"]), None, 1, "wer"), "kind='text'"),
        (
            lambda: evaluate(Pool(predictions=[BOX], kind="boxes"), None, 1, "ap:cat"),
            "not one of the classes",
        ),
        (lambda: compare([Pool(predictions=["a"], kind="text"), Pool(predictions=["a"])], None), "same kind"),
        (lambda: forecast(Pool(predictions=["a"], kind="text")), "says nothing"),
        (lambda: Study("none").select(Pool(predictions=["a"], kind="text"), 1), "no page for text"),
    ],
)
def test_mistakes_are_refused_before_a_label_is_spent(mistake, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        mistake()


def test_a_loss_function_gets_the_predictions_and_the_labels():
    def length_gap(said, true):
        return [abs(len(one) - len(other)) for one, other in zip(said, true, strict=True)]

    assert (
        evaluate(Pool(predictions=["a", "abcd"], kind="text"), lookup(["ab", "a"]), 2, length_gap).value == 2
    )


def test_a_users_own_kind_has_an_interval_and_its_metrics_by_name():
    class Keywords(Kind):
        kind = "keywords"
        metrics = (RowMean("found", kind, lambda said, true: len(said & true) / len(true)),)

        def code(self, label):
            return frozenset(label)

        def examples(self, prediction):
            return [prediction, frozenset([None])]

    pool = Pool(predictions=[["a"]] * 300, kind=Keywords())
    found = evaluate(pool, lookup([["a", "b"], ["a"]] * 150), 60, seed=0)
    assert holds(found, 0.75) and found.require("found>=0.6").status == "proved"
