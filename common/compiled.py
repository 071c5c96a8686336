"""Compiling with numba. Importing this takes a quarter of a second."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np

from prism.common.cache import cache_folder, in_use
from prism.common.errors import PrismError

HOMES = ("common", "golden", "fixed_point")  # of the kernels, and of the constants that they read


def _sources_digest() -> str:
    # numba's own check misses a change in another file.
    paths = sorted(path for home in HOMES for path in (Path(__file__).parents[1] / home).rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:16]


@cache
def _folder() -> str:
    return str(in_use(cache_folder(f"kernels/{_sources_digest()}")))


def kernel(function: Callable[..., Any]) -> Any:
    """Compiles on first call, keeps the result in the user's cache, and runs without the GIL.

    Sums of floats may be taken in any order, which lets them vectorise.
    """
    compiled = numba.njit(nogil=True, error_model="numpy", fastmath={"reassoc"})(function)
    users_folder = numba.config.CACHE_DIR  # type: ignore[attr-defined]
    with suppress(PrismError, RuntimeError):  # with nowhere to write, each process compiles for itself
        numba.config.CACHE_DIR = _folder()  # type: ignore[attr-defined]
        compiled.enable_caching()
    numba.config.CACHE_DIR = users_folder  # type: ignore[attr-defined]
    return compiled


def helper(function: Callable[..., Any]) -> Any:
    """A part of a kernel, which LLVM inlines into it. It counts no references, so it cannot make arrays."""
    return numba.njit(error_model="numpy", forceinline=True, _nrt=False)(function)  # type: ignore[call-overload]


@helper
def place(row: int, column: int) -> tuple[Any, Any]:
    """An index that numba knows not to count from the end, which spares it a test on each axis."""
    return np.uint64(row), np.uint64(column)
