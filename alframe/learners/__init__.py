"""Models that refit as labels arrive."""
