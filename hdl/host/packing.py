"""Turning a job into the engine's records, and its results back into a window."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from prism.common.errors import PrismError
from prism.common.layer import BLIND, HOLE, VOID
from prism.common.level import TILE, Level
from prism.common.model import Job
from prism.common.plan import BANKS, Cluster, blocks, fits_memory
from prism.common.settings import Settings
from prism.fixed_point.tables import Tables
from prism.hdl.host import records
from prism.hdl.host.records import Tag, Walk, pack


def check_fits(cluster: Cluster, settings: Settings, view: Sequence[Level] = ()) -> None:
    """``view`` is the cluster's levels in another orientation, in which it may be more ragged."""
    top, left, height, width = cluster.box
    name = f"the {width}×{height} cluster at row {top}, column {left}"
    side = settings.cluster_side
    if max(height, width) > side:
        raise PrismError(
            f"{name} is too large for the hardware, which takes {side}×{side}; the fixed engine takes any"
        )
    if not fits_memory(cluster.levels[0].shape, len(cluster.levels), settings):
        raise PrismError(f"{name} does not fit a window memory of {settings.window_blocks} blocks")
    if sum(len(runs) for level in view or cluster.levels for runs in walks(level)) > records.RUNS:
        raise PrismError(f"{name} is too ragged for the hardware, which lists {records.RUNS} runs of cells")


def walks(level: Level, witnesses: np.ndarray | None = None) -> list[np.ndarray]:
    """For each ``Walk``, its runs as rows of (row, first column, further cells)."""
    quads = np.argwhere(np.ones([-(-side // 2) for side in level.shape]))
    box = np.argwhere(np.ones(level.box)) + level.corner
    return [
        _runs(cells) for cells in (quads if witnesses is None else witnesses, box, level.sites, level.tiles)
    ]


def plan_records(levels: Sequence[Level], witnesses: np.ndarray | None = None) -> list[int]:
    """All that the engine must know of a cluster's shape. It is the same for every frame."""
    words, address = [], 0
    for index, (level, base, start) in enumerate(
        zip(levels, _bases(levels), _field_starts(levels), strict=False)
    ):
        (top, left), (rows, columns) = level.corner, level.box
        geometry = (
            *level.shape,
            base,
            blocks(level.shape, 0)[1],
            top,
            left,
            top + rows - 1,
            left + columns - 1,
        )
        words += _tagged(
            Tag.LEVEL, pack(records.LEVEL, *geometry, start - top * columns - left, columns, index)
        )
        for walk, runs in zip(Walk, walks(level, None if index else witnesses), strict=True):
            final = np.arange(len(runs)) == len(runs) - 1
            words += _entries(Tag.LIST, index * len(Walk) + walk, address)
            words += _entries(Tag.RUN, address, pack(records.RUN, *runs.T, final))
            address += len(runs)
    return words


def load_records(job: Job, settings: Settings) -> list[int]:
    """The plan, the window and the priors."""
    return [*plan_records(job.levels), *_pixel_records(job, settings), *_prior_records(job)]


def start_record(key: int, video: bool = False) -> int:
    return _tagged(Tag.START, pack(records.START, key, video))[0]


def result_count(job: Job) -> int:
    return TILE * len(job.levels[0].tiles)


def filled_window(job: Job, results: Sequence[int], settings: Settings) -> np.ndarray:
    """The job's window, with the hole as the engine gave it."""
    fields, window = records.unpack(records.result(settings), results), job.value.copy()
    for lane in range(TILE):
        hole = fields["holes"] >> lane & 1 == 1
        window[fields["y"][hole], TILE * fields["tile"][hole] + lane] = fields[f"value{lane}"][hole]
    return window


def _runs(cells: np.ndarray) -> np.ndarray:
    starts = np.flatnonzero(np.append(True, (np.diff(cells, axis=0) != (0, 1)).any(1)))
    return np.column_stack([cells[starts], np.diff(starts, append=len(cells)) - 1])


def _bases(levels: Sequence[Level]) -> Iterator[int]:
    return accumulate((int(np.prod(blocks(level.shape, 0))) for level in levels), initial=0)


def _field_starts(levels: Sequence[Level]) -> Iterator[int]:
    return accumulate((level.box[0] * level.box[1] for level in levels), initial=0)


def _pixel_records(job: Job, settings: Settings) -> list[int]:
    layout, blind = records.word(settings), job.flags & BLIND > 0
    words = pack(
        layout, job.value, job.flags & HOLE > 0, np.where(blind, job.flags & VOID > 0, job.guide), blind
    )
    words = np.pad(words, ((0, 0), (0, -words.shape[1] % TILE))).reshape(len(words), -1, TILE)
    row = records.PLACE | {f"word{lane}": records.width(layout) for lane in range(TILE)}
    return _tagged(Tag.PIXELS, pack(row, *np.indices(words.shape[:2]), *words.transpose(2, 0, 1)))


def _prior_records(job: Job) -> list[int]:
    words: list[int] = []
    tables: Tables
    places = zip(job.priors or (), job.levels, _bases(job.levels), _field_starts(job.levels), strict=False)
    for index, (tables, level, base, start) in enumerate(places):
        cells = BANKS // 2
        rows, columns = blocks(level.shape, 0)
        slack = np.subtract((rows * cells, columns * cells, 2), tables.sources.shape)
        sources = np.pad(tables.sources, [(0, count) for count in slack])
        by_block = sources.reshape(rows, cells, columns, cells, 2).swapaxes(1, 2)
        for tag, layout, table, first in (
            (Tag.SITE, records.SITE, tables.sites, start),
            (Tag.SOURCE, records.SOURCE, by_block, base * cells * cells),
            (Tag.SAMPLE, records.SAMPLE, tables.samples, index * (tables.samples.size // 2)),
            (Tag.LATTICE, records.OFFSET, tables.lattice, index * len(tables.lattice)),
            (Tag.NORMAL, records.NORMAL, tables.normals, index * len(tables.normals)),
        ):
            words += _entries(tag, first, pack(layout, *table.reshape(-1, len(layout)).T))
    return words


def _entries(tag: Tag, first: int, data: Any) -> list[int]:
    return _tagged(tag, pack(records.ENTRY, first + np.arange(np.size(data)), data))


def _tagged(tag: Tag, bodies: Any) -> list[int]:
    return [body << records.TAG_BITS | tag for body in np.ravel(bodies).tolist()]
