"""Guesses at each row's label or loss, which size the draw and steady the estimate."""

from alframe.surrogates.base import EventSurrogate, Surrogate, with_floor

__all__ = ["EventSurrogate", "Surrogate", "with_floor"]
