"""Mathematics that several layers share, as pure functions."""
