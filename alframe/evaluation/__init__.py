"""Defaults wired onto the loop."""
