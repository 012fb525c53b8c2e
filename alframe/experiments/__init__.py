"""Runs a strategy many times on a problem whose truth is known, beside random sampling."""
