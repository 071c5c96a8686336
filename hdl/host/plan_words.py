"""The plan as the video core reads it: 64-bit words, each of which proves itself before it is used.

A word holds 48 bits and a check: their CRC-16, its own index and a salt, all XORed. The salt covers the frame
size, the plan's key and the build, so a word of another plan, or in another place, fails like a damaged one.

After the file's header come a pointer to the program, the map of good pixels, and the program. For each
cluster that has a CLUSTER entry, the window's flags once for each scan, and the engine's records.
"""

import math
from binascii import crc_hqx
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from prism.common.constants import SCALE_STRIDE, TAIL_SHIFT, WITNESSES
from prism.common.errors import PrismError
from prism.common.level import TILE
from prism.common.plan import Cluster, Plan, can_guide
from prism.common.witnesses import witnesses
from prism.hdl.host import packing
from prism.hdl.host.records import SIDE_BITS, pack
from prism.hdl.host.video import BANDS, HISTORY_BITS, OVERSCAN

PAYLOAD_BITS = 48
CHECK_BITS = 16
ENTRY_WORDS = 3  # of the pointer, a CLUSTER or a record
BURST = 8  # the core reads so many words at a time, from a multiple of it
POINTER = 8  # the index of the first word after the file's header
MAP = POINTER + BURST
READ_AHEAD = 64  # words that the core may read past the last that it needs
INDEX_BITS = 25

RANK_BITS = 2 * SIDE_BITS - 2 * (SCALE_STRIDE.bit_length() - 1) - TAIL_SHIFT + 1
CLUSTER = {
    "present": 1,  # or else the program ends here
    "band": 1,
    "guided": 1,
    "top": 12,  # the window
    "left": 10,  # in tiles
    "rows": SIDE_BITS + 1,
    "tiles": SIDE_BITS - 1,
    "floor": 12,  # the first row that this cluster or a later one changes
    "target_rank": RANK_BITS,  # of the quantiles, from either end
    "reference_rank": RANK_BITS,
    "records": 12,
    # All zero unless the plan is temporal.
    "temporal": 1,
    "witnessed": 1,
    "matches": 13,
    "history": HISTORY_BITS - (BURST - 1).bit_length(),  # where this cluster's starts, in bursts
}
FLAGS = {"known": 1, "hole": 1, "alive": 1}


class Task(NamedTuple):
    """A cluster, and what follows from the masks inside its window."""

    band: int
    cluster: Cluster
    known: np.ndarray
    alive: np.ndarray | None  # where the other band can be seen; None if it does not guide
    witnesses: np.ndarray | None = None  # in a temporal plan; empty if the window has no good tile

    @property
    def matches(self) -> int:
        """That its history holds: one colour of the finest level's sites."""
        return 0 if self.witnesses is None else math.prod(self.cluster.levels[0].box) // 2

    @property
    def history_words(self) -> int:
        """One for each match, then one for every two pixels of the witnesses and the hole's tiles."""
        pixels = (WITNESSES + len(self.cluster.levels[0].tiles)) * TILE * TILE
        return self.matches and -(-(self.matches + pixels // 2) // BURST) * BURST

    @property
    def records(self) -> list[int]:
        return packing.plan_records(self.cluster.levels, self.listed_witnesses)

    @property
    def listed_witnesses(self) -> np.ndarray | None:
        """The engine walks them even if there are none to believe."""
        return self.witnesses if self.witnesses is None else np.resize(self.witnesses, (WITNESSES, 2))


def tasks(plans: Sequence[Plan], both: bool = True, temporal: bool = False) -> list[Task]:
    """The clusters of the first band, or of both, in the order in which their windows arrive."""
    found = []
    for band, plan in enumerate(plans[: 1 + both]):
        for cluster in plan.clusters:
            known = ~plan.clustered[cluster.window]
            alive = ~plans[1 - band].clustered[cluster.window] if len(plans) == BANDS else None
            guides = alive is not None and can_guide(alive, known)
            tiles = witnesses(cluster.hole, known) if temporal else None
            found.append(Task(band, cluster, known, alive if guides else None, tiles))
    return sorted(found, key=lambda task: task.cluster.window[0].stop)


def payloads(dead: Sequence[np.ndarray], work: Sequence[Task], key: int) -> np.ndarray:
    """Every word from POINTER on, without its check. ``key`` starts the engine's random draws."""
    good = _packed(~np.stack(dead, -1))
    good = np.pad(good, (0, -len(good) % BURST))
    pointer = np.pad(_entries([MAP + len(good)]), (0, BURST - ENTRY_WORDS))
    floors = np.minimum.accumulate([task.cluster.box[0] for task in reversed(work)])[::-1]
    starts = np.cumsum([0, *(task.history_words for task in work)])
    if starts[-1] + READ_AHEAD + 2 * BURST > 1 << HISTORY_BITS:
        raise PrismError(
            f"the clusters need {starts[-1]:,} words of history; the core keeps {1 << HISTORY_BITS:,}"
        )
    program = [part for each in zip(work, floors, starts, strict=False) for part in _program(*each, key)]
    return np.concatenate([pointer, good, *program, np.zeros(ENTRY_WORDS + READ_AHEAD, np.uint64)])


def good_pixels(words: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The map of both bands, from the words that start at POINTER."""
    count = shape[0] * shape[1] * BANDS
    octets = _octets(words[MAP - POINTER :][: -(-count // PAYLOAD_BITS)])
    return np.unpackbits(octets, count=count, bitorder="little").reshape(*shape, BANDS).transpose(2, 0, 1) > 0


def salt(shape: tuple[int, ...], plan_key: int, build: int) -> int:
    return int(_crc(np.array([shape[1] | shape[0] << 16 | plan_key << 32], np.uint64))[0]) ^ build


def sealed(words: np.ndarray, salted: int) -> np.ndarray:
    index = np.arange(POINTER, POINTER + len(words), dtype=np.uint64)
    return words | (_crc(words) ^ index ^ np.uint64(salted)) << np.uint64(PAYLOAD_BITS)


def _program(task: Task, floor: int, history: int, key: int) -> Iterator[np.ndarray]:
    (rows, columns), (height, width) = task.cluster.window, task.known.shape
    guided, tiles = task.alive is not None, -(-width // TILE)
    alive = np.ones_like(task.known) if task.alive is None else task.alive
    ranks = (
        np.count_nonzero(each[::SCALE_STRIDE, ::SCALE_STRIDE]) >> TAIL_SHIFT for each in (task.known, alive)
    )
    records, temporal = task.records, task.witnesses is not None
    past = (temporal, task.witnesses is not None and len(task.witnesses) > 0, task.matches, history // BURST)
    window = (rows.start, columns.start // TILE, height, tiles)
    yield _entries([int(pack(CLUSTER, 1, task.band, guided, *window, floor, *ranks, len(records), *past))])

    flags = np.stack([task.known, task.cluster.hole, alive], -1)
    overscan = ((0, OVERSCAN), (0, tiles * TILE - width + OVERSCAN), (0, 0))
    whole, sparse = (_packed(np.pad(flags[::stride], overscan)) for stride in (1, SCALE_STRIDE))
    yield from (whole, sparse, *[whole] * guided, _entries(records), whole)
    yield _entries([packing.start_record(key, temporal)])


def _entries(values: Sequence[int]) -> np.ndarray:
    mask = (1 << PAYLOAD_BITS) - 1
    return np.array(
        [value >> PAYLOAD_BITS * k & mask for value in values for k in range(ENTRY_WORDS)], np.uint64
    )


def _packed(bits: np.ndarray) -> np.ndarray:
    """Bits in order, from the lowest of each word."""
    octets = np.packbits(bits.ravel(), bitorder="little")
    rows = np.pad(octets, (0, -len(octets) % (PAYLOAD_BITS // 8))).reshape(-1, PAYLOAD_BITS // 8)
    return np.pad(rows, ((0, 0), (0, CHECK_BITS // 8))).view("<u8").ravel().astype(np.uint64)


def _octets(words: np.ndarray) -> np.ndarray:
    return words.astype("<u8").view(np.uint8).reshape(-1, 8)[:, : PAYLOAD_BITS // 8]


def _crc(words: np.ndarray) -> np.ndarray:
    """CRC-16/XMODEM of each payload, highest bit first."""
    return np.array([crc_hqx(octets, 0) for octets in _octets(words)[:, ::-1].copy()], np.uint64)
