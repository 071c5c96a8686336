"""Which points lie near each other, and which groups that makes.

A window asks this a hundred times of a few thousand points. SciPy's trees and graphs take longer to set up
than these kernels take to answer. Points are rows of floats that begin with (y, x).
"""

from typing import NamedTuple

import numpy as np

from prism.common.compiled import helper, kernel


class Grid(NamedTuple):
    """Points sorted into square cells, so that all within ``side`` of a place lie in the nine around it."""

    side: float
    rows: int
    columns: int
    order: np.ndarray  # the points' indices, cell after cell
    starts: np.ndarray  # where each cell begins in it


@kernel
def nearest_within(points: np.ndarray, others: np.ndarray, radius: float) -> np.ndarray:
    """For each point, the index of the nearest of the others over all coordinates, or -1."""
    grid, found = _grid(others, radius), np.full(len(points), -1)
    for one in range(len(points)):
        least = radius**2
        for down in range(-1, 2):
            for entry in _three_cells(grid, points[one, 0], points[one, 1], down):
                other, squared = grid.order[entry], 0.0
                for axis in range(points.shape[1]):
                    squared += (points[one, axis] - others[other, axis]) ** 2
                if squared < least:
                    least, found[one] = squared, other
    return found


@kernel
def alike_within(places: np.ndarray, normals: np.ndarray, radius: float, cosine: float) -> np.ndarray:
    """The pairs (m, 2) within ``radius`` whose unit normals have at least this product, each once."""
    grid, pairs = _grid(places, radius), []
    for one in range(len(places)):
        y, x = places[one, 0], places[one, 1]
        for down in range(-1, 2):
            for entry in _three_cells(grid, y, x, down):
                other = grid.order[entry]
                close = (y - places[other, 0]) ** 2 + (x - places[other, 1]) ** 2 <= radius**2
                alike = normals[one, 0] * normals[other, 0] + normals[one, 1] * normals[other, 1] >= cosine
                if close & alike & (one < other):
                    pairs.append(one)
                    pairs.append(other)
    return np.array(pairs).reshape(-1, 2)


@kernel
def components(pairs: np.ndarray, count: int) -> np.ndarray:
    """For each of ``count`` points, the number of the group into which pairs (m, 2) join it."""
    parent = np.arange(count)
    for pair in range(len(pairs)):
        one, other = _root(parent, pairs[pair, 0]), _root(parent, pairs[pair, 1])
        parent[max(one, other)] = min(one, other)
    group, groups = np.empty_like(parent), 0
    for point in range(count):
        first = parent[point] == point
        group[point] = groups if first else group[parent[point]]
        groups += first
    return group


@helper
def _root(parent: np.ndarray, point: int) -> int:
    while parent[point] != point:
        parent[point] = parent[parent[point]]
        point = parent[point]
    return point


@kernel
def _grid(points: np.ndarray, side: float) -> Grid:
    rows = columns = 1
    for index in range(len(points)):
        rows = max(rows, int(points[index, 0] / side) + 1)
        columns = max(columns, int(points[index, 1] / side) + 1)
    cells, order = np.zeros(len(points), np.int64), np.zeros(len(points), np.int64)
    starts = np.zeros(rows * columns + 1, np.int64)
    for index in range(len(points)):
        cells[index] = _cell(points[index, 0], side, rows) * columns + _cell(points[index, 1], side, columns)
        starts[cells[index]] += 1
    for cell in range(rows * columns):
        starts[cell + 1] += starts[cell]
    for index in range(len(points) - 1, -1, -1):
        starts[cells[index]] -= 1
        order[starts[cells[index]]] = index
    return Grid(side, rows, columns, order, starts)


@helper
def _three_cells(grid: Grid, y: float, x: float, down: int) -> range:
    """The part of ``grid.order`` in the cells beside a place, or in those above or below them."""
    row, column = _cell(y, grid.side, grid.rows) + down, _cell(x, grid.side, grid.columns)
    if not 0 <= row < grid.rows:
        return range(0, 0)
    first, stop = max(column - 1, 0), min(column + 2, grid.columns)
    return range(grid.starts[row * grid.columns + first], grid.starts[row * grid.columns + stop])


@helper
def _cell(coordinate: float, side: float, count: int) -> int:
    return min(max(int(coordinate / side), 0), count - 1)
