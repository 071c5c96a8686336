"""The eight ways to lay a window down."""

from typing import NamedTuple

import numpy as np


class Orientation(NamedTuple):
    """The rows and the columns are reversed or not, and then the two are exchanged or not."""

    rows: int = 1  # 1 or −1, as is the next
    columns: int = 1
    transposed: bool = False

    def planes(self, planes: np.ndarray) -> np.ndarray:
        """Images on the last two axes, in this orientation."""
        flipped = planes[..., :: self.rows, :: self.columns]
        return np.ascontiguousarray(flipped.swapaxes(-2, -1) if self.transposed else flipped)

    def places(self, shape: tuple[int, ...], rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Where these rows and columns of a turned image cross, as flat indices into the upright one."""
        down, across = np.arange(shape[0])[:: self.rows] * shape[1], np.arange(shape[1])[:: self.columns]
        first, second = (across, down) if self.transposed else (down, across)
        return first[rows, None] + second[columns]

    def back(self, plane: np.ndarray) -> np.ndarray:
        return (plane.T if self.transposed else plane)[:: self.rows, :: self.columns]

    def vectors(self, vectors: np.ndarray) -> np.ndarray:
        """Steps (dy, dx) on the last axis, in this orientation."""
        return (vectors * (self.rows, self.columns))[..., :: -1 if self.transposed else 1]


UPRIGHT = Orientation()
