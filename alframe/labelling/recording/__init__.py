"""Answers as they come back from people, and what they settle."""

from alframe.labelling.recording.progress import Progress

__all__ = ["Progress"]
