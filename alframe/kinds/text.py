"""Transcripts and other generated text. The error rates are jiwer's."""

import math
import re
from typing import Any

import numpy as np
from rapidfuzz.distance import Levenshtein

from alframe.data.kind import Kind
from alframe.data.sample import Labels
from alframe.errors import InputError
from alframe.metrics.by_row import RowMean, RowRatio

NO_WORD = "\0"  # a word that no model writes


def words(text: str) -> list[str]:
    """As jiwer splits them: at a space, or at a run of white space."""
    return re.split(r"\s\s+| ", text) if text else []


def word_errors(predicted: str, true: str) -> tuple[int, int]:
    return Levenshtein.distance(words(predicted), reference := words(true)), len(reference)


def character_errors(predicted: str, true: str) -> tuple[int, int]:
    return Levenshtein.distance(predicted, true), len(true)


class Text(Kind):
    """A string a row, without the white space at its ends. Case and punctuation count."""

    kind = "text"
    metrics = (
        RowRatio("wer", kind, word_errors, (0, math.inf), greater_is_better=False),
        RowRatio("cer", kind, character_errors, (0, math.inf), greater_is_better=False),
        RowMean("exact_match", kind, str.__eq__),
    )

    def code(self, label: Any) -> str:
        if not isinstance(label, str):
            raise InputError(f"is {label!r:.60}, which is not text")
        return label.strip()

    def amount(self, code: str) -> int:
        return len(code)

    def examples(self, prediction: str) -> list[str]:
        return [prediction, "", re.sub(r"\S", NO_WORD, self.largest or NO_WORD)]

    def sizes(self, predictions: Labels) -> np.ndarray:
        """Slips add up as a count does. What lies past Tukey's fence may be a runaway, and all wrong."""
        lengths = np.array([len(text) for text in predictions])
        low, high = np.quantile(lengths, [0.25, 0.75])
        return np.sqrt(lengths + high + 1) / 2 + (lengths - high - 1.5 * (high - low)).clip(0)
