"""An uncompressed array at a known place in a file."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import prod
from typing import IO

import numpy as np

SLAB_BYTES = 1 << 22
SEEK_BYTES = 1 << 14  # shorter gaps are quicker to read through than to jump


@dataclass(frozen=True)
class FlatArray:
    """Reads and writes ``array[:, ..., start:stop]``, a range along one axis.

    A memory map would keep a whole stack resident, cannot see into gzip or zip, and dies on a full disk.
    """

    file: IO[bytes]
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype

    def __getitem__(self, key: tuple[slice, ...]) -> np.ndarray:
        block = np.empty(self._block_shape(key), self.dtype)
        for position, shape, wanted, part in self._slabs(key, block):
            if shape == part.shape:
                self._read_into(part, position)
            else:
                part[...] = self._read_into(np.empty(shape, self.dtype), position)[:, wanted]
        return block

    def __setitem__(self, key: tuple[slice, ...], block: np.ndarray) -> None:
        for position, shape, wanted, part in self._slabs(key, block):
            if shape == part.shape:
                slab = np.ascontiguousarray(part, self.dtype)
            else:
                slab = self._read_into(np.empty(shape, self.dtype), position)
                slab[:, wanted] = part
            self.file.seek(position)
            self.file.write(slab.data)

    def _block_shape(self, key: tuple[slice, ...]) -> tuple[int, ...]:
        axis = len(key) - 1
        return (*self.shape[:axis], len(range(self.shape[axis])[key[axis]]), *self.shape[axis + 1 :])

    def _slabs(
        self, key: tuple[slice, ...], block: np.ndarray
    ) -> Iterator[tuple[int, tuple[int, ...], slice, np.ndarray]]:
        """Runs of the file: where each is, its shape, the range wanted from it, and that part of `block`."""
        axis = len(key) - 1
        length, inner = self.shape[axis], prod(self.shape[axis + 1 :])
        rows = block.reshape(-1, block.shape[axis], inner)
        step_bytes = inner * self.dtype.itemsize
        row_bytes = length * step_bytes
        if row_bytes > SEEK_BYTES or len(rows) == 1:
            start = self.offset + key[axis].start * step_bytes
            for index, row in enumerate(rows[:, None]):
                yield start + index * row_bytes, row.shape, slice(None), row
        else:
            height = SLAB_BYTES // row_bytes
            for index in range(0, len(rows), height):
                part = rows[index : index + height]
                yield self.offset + index * row_bytes, (len(part), length, inner), key[axis], part

    def _read_into(self, slab: np.ndarray, position: int) -> np.ndarray:
        self.file.seek(position)
        if self.file.readinto(slab.reshape(-1).view(np.uint8).data) < slab.nbytes:  # type: ignore[attr-defined]
            raise EOFError("the file ends")
        return slab
