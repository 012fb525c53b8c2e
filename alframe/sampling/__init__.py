"""Sampling designs, as pure functions."""
