"""Progress bars."""

from functools import partial

from tqdm.auto import tqdm

progress = partial(tqdm, disable=None, delay=2)
"""A tqdm bar that shows after two seconds, and only on a terminal or in a notebook."""
