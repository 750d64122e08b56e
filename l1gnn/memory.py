"""Spares loops over batches from taking their memory from the kernel again and again."""

import numpy as np

_LARGEST_KEPT_BYTES = 30 << 20


def keep_freed_memory() -> None:
    """Once glibc has freed a block this large, it keeps all smaller ones for reuse."""
    np.empty(_LARGEST_KEPT_BYTES, np.uint8)
