"""A quick digest of arrays, to tell a changed pool from the same one."""

import hashlib
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from torch import Tensor

from alframe.tensors import as_array

# Hashing every byte costs as much as a sort. So each block of words is first reduced to its product with
# these odd numbers, modulo 2**64, which any one changed word changes.
MULTIPLIERS = np.frombuffer(hashlib.shake_128(b"alframe").digest(8 * 256), "<u8") | np.uint64(1)


def fingerprint(arrays: Iterable[Any]) -> int:
    """A whole number below 2**32 that depends on the arrays' values and order, and on nothing else."""
    digest = hashlib.blake2b(digest_size=4)
    for values in arrays:
        for numbers in _as_numbers(values):
            data = np.ascontiguousarray(numbers).reshape(-1).view(np.uint8)
            whole = len(data) - len(data) % MULTIPLIERS.nbytes
            digest.update(repr(numbers.shape).encode())
            digest.update((data[:whole].view("<u8").reshape(-1, len(MULTIPLIERS)) @ MULTIPLIERS).tobytes())
            digest.update(data[whole:].tobytes())
    return int.from_bytes(digest.digest())


def _as_numbers(values: Any) -> list[np.ndarray]:
    """Numbers as they are, and anything else as the lengths and the bytes of its text."""
    if isinstance(values, Tensor) or pd.api.types.is_numeric_dtype(values):
        return [as_array(values)]
    flat = values.to_flat_index() if isinstance(values, pd.Index) else np.ravel(values)
    text = pa.array(pd.array(flat, dtype="string[pyarrow]")).cast(pa.large_binary()).fill_null(b"")
    text = text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
    joined = pc.binary_join(pa.LargeListArray.from_arrays([0, len(text)], text), pa.scalar(b"", text.type))
    return [np.asarray(pc.binary_length(text)), np.frombuffer(joined[0].as_buffer(), np.uint8)]
