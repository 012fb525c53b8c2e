"""Runs a user's model over their data, as its owner would."""

from alframe.models.arguments import pool_arguments

__all__ = ["pool_arguments"]
