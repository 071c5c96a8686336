"""Edge pixels as points with a direction: which of them correspond, and which form one curve."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prism.common.masks import places_of
from prism.golden.priors.neighbours import alike_within, components, nearest_within
from prism.golden.priors.window import Band

MAX_TURN = np.radians(27)  # between neighbours on one curve
SMOOTHING = 6  # rounds of averaging neighbours' normals
MATCH_TURN = np.radians(25)  # between corresponding points of two bands


@dataclass(frozen=True)
class EdgePoints:
    places: np.ndarray  # (n, 2)
    normals: np.ndarray  # (n, 2) unit gradients

    @classmethod
    def of(cls, edges: np.ndarray, band: Band) -> "EdgePoints":
        gradients = band.gradient.reshape(-1, 2).take(np.flatnonzero(edges), 0)
        return cls(places_of(edges), gradients / (band.magnitude[edges][:, None] + 1e-9))

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, chosen: np.ndarray) -> "EdgePoints":
        rows = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        return EdgePoints(self.places.take(rows, 0), self.normals.take(rows, 0))  # quicker than [rows]

    def moved(self, offset: np.ndarray) -> "EdgePoints":
        return EdgePoints(self.places + offset, self.normals)

    def drawn(self, shape: tuple[int, ...]) -> np.ndarray:
        mask = np.zeros(shape, bool)
        mask[tuple(np.rint(self.places).astype(int).T)] = True
        return mask

    @cached_property
    def floats(self) -> tuple[np.ndarray, np.ndarray]:
        """The places and the normals, in the one form for which kernels are compiled."""
        return np.ascontiguousarray(self.places, float), np.ascontiguousarray(self.normals, float)

    def _embedded(self, radius: float) -> np.ndarray:
        (y, x), scale = self.floats[1].T, radius / (2 * np.sin(MATCH_TURN))
        return np.stack([*self.floats[0].T, (x * x - y * y) * scale, 2 * x * y * scale], axis=1)

    def counterparts(self, other: "EdgePoints", radius: float) -> np.ndarray:
        """For each point, the index of the nearest of `other` that runs the same way, or -1.

        Contrast may invert between bands, so directions are compared as doubled angles. Distance and
        turn share one allowance: a point `radius` away must be parallel.
        """
        return nearest_within(self._embedded(radius), other._embedded(radius), radius)

    def pairs(self, radius: float) -> np.ndarray:
        """The pairs (m, 2) within `radius` whose directions differ little."""
        return alike_within(*self.floats, radius, np.cos(MAX_TURN))

    @cached_property
    def steps(self) -> np.ndarray:
        """The pairs that touch."""
        return self.pairs(1.5)

    @cached_property
    def curve(self) -> np.ndarray:
        """The number of each point's curve. Curves end at gaps and sharp corners."""
        return components(self.steps, len(self))

    def along_curve(self, values: np.ndarray) -> np.ndarray:
        """For each point, the sum of `values` over its whole curve."""
        return np.bincount(self.curve, np.broadcast_to(values, len(self)))[self.curve]

    def smooth_normals(self) -> np.ndarray:
        """The normals, averaged along each curve, so that the turning that is left is not noise."""
        both_ways, normals = np.concatenate([self.steps, self.steps[:, ::-1]]), self.normals
        for _ in range(SMOOTHING):
            normals = normals + np.column_stack(
                [np.bincount(both_ways[:, 0], axis[both_ways[:, 1]], len(self)) for axis in normals.T]
            )
            normals /= np.hypot(*normals.T)[:, None] + 1e-9
        return normals
