"""The plan of one band: what follows from a detector's mask, computed once."""

from dataclasses import dataclass

import cv2
import numpy as np

from prism.common.errors import PrismError
from prism.common.level import PATCH, TILE, Level, pyramid
from prism.common.limits import MAX_CLUSTERS
from prism.common.masks import places_of
from prism.common.settings import Settings

THICK = 6  # a defect that holds a square of this side is a cluster
RIM = 3  # dead pixels this close to a cluster's core belong to it
BANKS = 8  # the window memory holds blocks of 8×8 pixels
WINDOW_SIDE = 256  # and addresses this many rows and columns


@dataclass(frozen=True)
class Cluster:
    window: tuple[slice, slice]
    levels: tuple[Level, ...]  # finest first

    @property
    def hole(self) -> np.ndarray:
        return self.levels[0].hole

    @property
    def name(self) -> tuple[int, int, bytes]:
        """Equal for the same cluster in another plan."""
        return self.window[0].start, self.window[1].start, np.packbits(self.hole).tobytes()

    @property
    def box(self) -> tuple[int, int, int, int]:
        """Top, left, height and width of the cluster in the frame."""
        left, top, width, height = cv2.boundingRect(self.hole.view(np.uint8))
        return self.window[0].start + top, self.window[1].start + left, height, width


@dataclass(frozen=True)
class Plan:
    dead: np.ndarray  # every defective pixel
    clustered: np.ndarray  # those in clusters; the small-defect filter mends the others
    small: np.ndarray  # (row, column) of the others
    clusters: tuple[Cluster, ...]


def make_plan(dead: np.ndarray, settings: Settings) -> Plan:
    clustered = _clustered(dead)
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(clustered.view(np.uint8))
    if count - 1 > MAX_CLUSTERS:
        raise PrismError(f"the mask has {count - 1:,} clusters, and the limit is {MAX_CLUSTERS:,}")
    clusters = []
    for label, (left, top, width, height, _) in enumerate(boxes[1:].tolist(), 1):
        passes = _passes(max(height, width), settings)
        window = _window((top, left, height, width), dead.shape, len(passes), settings)
        clusters.append(Cluster(window, pyramid(labels[window] == label, passes)))
    small = places_of(dead & ~clustered)
    return Plan(dead, clustered, small, tuple(clusters))


def can_guide(alive: np.ndarray, known: np.ndarray) -> bool:
    """A source needs both bands, so a reference that is dead under most of a window is worse than none."""
    return bool(2 * np.count_nonzero(alive & known) > np.count_nonzero(known))


def blocks(shape: tuple[int, int], level: int) -> tuple[int, int]:
    """The rows and columns of memory blocks that one level of a window fills."""
    return -(-shape[0] // (BANKS << level)), -(-shape[1] // (BANKS << level))


def fits_memory(shape: tuple[int, int], levels: int, settings: Settings) -> bool:
    needed = sum(rows * columns for rows, columns in (blocks(shape, level) for level in range(levels)))
    return max(shape) <= WINDOW_SIDE and needed <= settings.window_blocks


def _clustered(dead: np.ndarray) -> np.ndarray:
    def square(side: int) -> np.ndarray:
        return np.ones((side, side), np.uint8)

    pixels = dead.view(np.uint8)
    corners = cv2.erode(pixels, square(THICK), anchor=(0, 0), borderValue=0)
    thick = cv2.dilate(corners, square(THICK), anchor=(THICK - 1, THICK - 1))
    # On the border a thinner defect can hide every good pixel from the filter too.
    out_of_reach = cv2.erode(pixels, square(PATCH), borderValue=1)
    cores = (thick > 0) | (out_of_reach > 0)
    near = dead & (cv2.dilate(cores.view(np.uint8), square(2 * RIM + 1)) > 0)
    # A stray pixel near a core is no part of it unless it touches.
    count, labels = cv2.connectedComponents(near.view(np.uint8))
    has_core = np.zeros(count, bool)
    has_core[labels[cores]] = True
    return has_core[labels]


def _passes(side: int, settings: Settings) -> tuple[int, ...]:
    """Clusters beyond the hardware's size get a further coarse level for each doubling."""
    doublings = ((side - 1) // 160).bit_length()
    return settings.passes[:1] * doublings + settings.passes


def _window(
    box: tuple[int, int, int, int], frame: tuple[int, ...], levels: int, settings: Settings
) -> tuple[slice, slice]:
    """The widest margin that the window memory holds, or the full one for a cluster that it never could."""
    top, left, height, width = box

    def grown(margin: int) -> tuple[slice, slice]:
        # Columns start and stop on whole bus words of four pixels.
        first, last = (left - margin) // TILE * TILE, -(-(left + width + margin) // TILE) * TILE
        rows = slice(max(top - margin, 0), min(top + height + margin, frame[0]))
        return rows, slice(max(first, 0), min(last, frame[1]))

    if settings.as_published or max(height, width) > settings.cluster_side:
        return grown(max(settings.margin, min(height, width) // 4))
    for margin in range(settings.margin, PATCH, -1):
        rows, columns = grown(margin)
        if fits_memory((rows.stop - rows.start, columns.stop - columns.start), levels, settings):
            return rows, columns
    return grown(settings.margin)
