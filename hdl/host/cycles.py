"""The cycles that a detector will take, from its plan alone.

The memory is that of the bench: it answers after 30 cycles, and each channel stalls 30% of the time.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from prism.common.candidates import slots
from prism.common.constants import SCALE_STRIDE, WITNESSES
from prism.common.level import HALF, TILE, VOTES, Level
from prism.common.settings import Settings
from prism.hdl.host import packing, plan_words
from prism.hdl.host.plan_file import CorePlan
from prism.hdl.host.plan_words import Task
from prism.hdl.host.program import Unit, program
from prism.hdl.host.records import Walk
from prism.hdl.host.video import BANDS, OVERSCAN

WORDS_PER_CYCLE = 0.7  # on each channel of the memory
RUN_CYCLES = 5  # the least that the walker takes over a run of cells
# From the end of one walk to the start of the next: the stage's pipeline, the sequencer and the walker.
TURNAROUND = dict(zip(Unit, (29, 20, 26, 60, 50, 20, 37, 26), strict=True))
JOB_CYCLES = 400  # around each scan of a window: the first burst, the pipeline, and a tally or a choice
# The output moves a pixel a cycle at most, so it never makes up the time in which it yields to a cluster.
YIELD_CYCLES = 1.3  # for each word that a cluster reads
PASTE_CYCLES = 4.7  # for each row of a tile, while the input shares the write channel
RECORD_CYCLES = 10.5  # and while the history does too


class Estimate(NamedTuple):
    period: int  # cycles from frame to frame
    limit: str  # what sets it
    engine: list[int]  # cycles for each of the plan's tasks
    words_read: int
    words_written: int


def engine_cycles(
    levels: Sequence[Level], settings: Settings, witnesses: np.ndarray | None = None
) -> Counter[Unit]:
    """From START to the last result, by stage. With ``witnesses``, of a run for video."""
    # The search walks the sites of one colour at a time, and first reads each one's own patch.
    beats = {
        Unit.HALVE: 2,
        Unit.INHERIT_VALUES: 2,
        Unit.SEARCH: (1 + len(slots(settings))) / 2,
        Unit.VOTE: 1 + VOTES,
        Unit.RELAX: 2 * TILE / settings.relax_lanes,
        Unit.UNLOAD: TILE,
    }
    runs = [packing.walks(level, None if index else witnesses) for index, level in enumerate(levels)]
    cycles: Counter[Unit] = Counter()
    for line in program(settings, video=witnesses is not None):
        cells = runs[line.level][line.walk][:, 2] + 1
        busy = np.maximum(cells * (1 if line.walk == Walk.BOX else beats.get(line.unit, 1)), RUN_CYCLES)
        cycles[line.unit] += line.walks * int(busy.sum() + TURNAROUND[line.unit])
    return cycles


def estimate(plan: CorePlan) -> Estimate:
    (height, width), tasks = plan.shape, plan.tasks
    stages = [engine_cycles(task.cluster.levels, plan.settings, task.listed_witnesses) for task in tasks]
    engine = [each.total() for each in stages]
    results = [TILE * len(task.cluster.levels[0].tiles) for task in tasks]
    scans = [_scans(task) for task in tasks]
    entries = [plan_words.ENTRY_WORDS * len(task.records) + task.matches for task in tasks]

    frame_words = height * -(-width // 2)
    map_words = height * width * BANDS // plan_words.PAYLOAD_BITS
    history = sum(task.history_words for task in tasks)
    cluster_words = sum(entries) + history - sum(task.matches for task in tasks)
    cluster_words += sum(scan.words for each in scans for scan in each)
    read = frame_words + 2 * map_words + cluster_words
    written = frame_words + 2 * sum(results) + history

    # While the engine works on one cluster, the next is measured and aligned. Loading waits for both.
    clusters = 0.0
    for index, (*preparing, loading) in enumerate(scans):
        running = engine[index - 1] - stages[index - 1][Unit.UNLOAD] + _pasting(tasks[index - 1])
        clusters += max(running, JOB_CYCLES + sum(scan.cycles for scan in preparing))
        clusters += entries[index] / WORDS_PER_CYCLE + loading.cycles
    limits = {
        "the clusters": clusters,
        "the input's pixel a cycle": (height + HALF) * (width + HALF),
        "the memory": height * width + YIELD_CYCLES * cluster_words,
    }
    limit = max(limits, key=lambda name: limits[name])
    return Estimate(round(limits[limit]), limit, engine, read, written)


def _pasting(task: Task) -> float:
    rows = TILE * len(task.cluster.levels[0].tiles)
    if task.witnesses is None:
        return PASTE_CYCLES * rows + TURNAROUND[Unit.UNLOAD]
    return TILE * (task.matches + TILE * WITNESSES) + RECORD_CYCLES * rows + JOB_CYCLES


class _Scan(NamedTuple):
    cycles: float
    words: int


def _scans(task: Task) -> list[_Scan]:
    """Two for the quantiles, one to align if there is a guide, and the load."""
    height, width = task.known.shape[0], -(-task.known.shape[1] // TILE) * TILE
    scans = []
    for rows in (height, -(-height // SCALE_STRIDE), *[height] * (task.alive is not None), height):
        places = (rows + OVERSCAN) * (width + OVERSCAN)
        flag_words = places * len(plan_words.FLAGS) // plan_words.PAYLOAD_BITS
        scans.append(_Scan(places + JOB_CYCLES, rows * width // 2 + flag_words))
    return scans
