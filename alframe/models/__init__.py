"""Runs a user's model over their data, as its owner would."""

from alframe.models.arguments import pool_arguments
from alframe.models.batches import collate, in_batches
from alframe.models.borrowing import borrowed
from alframe.models.calling import call
from alframe.models.layers import tapped
from alframe.models.nested import nested_map
from alframe.models.outputs import scores_of

__all__ = ["borrowed", "call", "collate", "in_batches", "nested_map", "pool_arguments", "scores_of", "tapped"]
