"""Labelling by people: a study that lasts days and loses nothing."""

from alframe.labelling.study import Study

__all__ = ["Study"]
