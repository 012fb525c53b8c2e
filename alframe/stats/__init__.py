"""Sampling designs and intervals, as pure functions."""
