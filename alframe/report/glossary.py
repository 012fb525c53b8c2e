"""Each built-in metric in plain words, for readers who do not know it."""

import re
from typing import Any, NamedTuple


class Term(NamedTuple):
    """`title` fits inside a sentence, and `meaning` is a sentence of its own, or empty."""

    title: str
    meaning: str = ""


_TERMS = {
    "error": Term("error rate", "The share of rows on which the prediction is wrong."),
    "accuracy": Term("accuracy", "The share of rows on which the prediction is right."),
    "balanced_accuracy": Term(
        "balanced accuracy", "The share of a class's rows that the model gets right, averaged over classes."
    ),
    "precision": Term("precision", "Of the rows predicted to be in a class, the share that are."),
    "recall": Term("recall", "Of the rows that are in a class, the share that the model finds."),
    "f1": Term("F1 score", "The harmonic mean of precision and recall: it is high only if both are."),
    "mcc": Term(
        "Matthews correlation", "How well predictions follow labels: 1 is perfect, and 0 is guessing."
    ),
    "roc_auc": Term(
        "ROC AUC",
        "The chance that a row of a class scores above a row outside it: 1 is perfect, and 0.5 is guessing.",
    ),
    "average_precision": Term(
        "average precision", "Precision averaged over every threshold on the score. Higher is better."
    ),
    "ece": Term(
        "calibration error",
        "The mean gap between how sure the model is and how often it is right. Lower is better.",
    ),
    "cross_entropy": Term(
        "cross-entropy", "The mean of minus the log of the probability given to the label. Lower is better."
    ),
    "brier": Term(
        "Brier score", "The mean squared distance from the probabilities to the label. Lower is better."
    ),
    "mae": Term(
        "mean absolute error",
        "MAE is how far a prediction is from its label on average, in the label's own units.",
    ),
    "mse": Term(
        "mean squared error",
        "MSE is the mean square of prediction minus label, so large errors count most. Lower is better.",
    ),
    "rmse": Term(
        "root mean squared error",
        "RMSE is a typical error in the label's own units, with large errors counting most.",
    ),
    "r2": Term("R²", "The share of the labels' variance that the predictions explain: 1 is perfect."),
    "mean": Term("mean score"),
    "ratio": Term(
        "ratio of counts",
        "The total of each row's first count over the total of its second, as in word error rate.",
    ),
    "entity_f1": Term(
        "entity F1 score", "The harmonic mean of precision and recall, over all the entities of all rows."
    ),
}
_AVERAGES = {
    "macro": "Each class counts equally.",
    "micro": "The classes' counts are pooled.",
    "weighted": "Each class counts by its size.",
}


def measured(result: Any) -> Term:
    """The words for what a `Result` measures; for a difference, for what it is a difference in."""
    metric = result.metric.removesuffix(" difference")
    return term(metric if result.positive is None or ":" in metric else f"{metric}:{result.positive}")


def term(metric: str) -> Term:
    """The words for a metric's name. One that is not built in keeps its name.

    >>> term("f1_macro").title, term("top_5").title, term("recall:cat").title
    ('macro F1 score', 'top-5 accuracy', 'recall for “cat”')
    """
    kind, _, positive = metric.partition(":")
    stem, _, average = kind.rpartition("_")
    if top := re.fullmatch(r"top_(\d+)", metric):
        meaning = f"The share of rows whose label is among the model's {top[1]} likeliest classes."
        return Term(f"top-{top[1]} accuracy", meaning)
    if stem in _TERMS and average in _AVERAGES:
        return Term(f"{average} {_TERMS[stem].title}", f"{_TERMS[stem].meaning} {_AVERAGES[average]}")
    if kind == "sklearn":
        return Term(positive)
    found = _TERMS.get(kind, Term(kind))
    return found._replace(title=f"{found.title} for “{positive}”") if positive else found
