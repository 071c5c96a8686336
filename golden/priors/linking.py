"""Section 3.2.1: confidence, carried along the reference's curves and from anchor to anchor."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

from prism.golden.priors.anchors import MIN_TAIL, RIM, Anchors
from prism.golden.priors.curves import EdgePoints
from prism.golden.priors.neighbours import components
from prism.golden.priors.window import Window, lookup

ALPHA_C = 4.0  # a radian
BETA_C = 0.005  # a pixel of level 0
MIN_CONFIDENCE = 0.05  # for a path with one anchor
MIN_THROUGH_CONFIDENCE = 1e-8  # for the best path between two
MIN_LINK_CONFIDENCE = 0.12
PRECEDENCE = 1.5  # a link may not cross one that is this much more confident
JITTER = np.radians(3)  # a turn between neighbours below this is noise
MAX_GAP = 7.0  # in a curve of the reference, as where another crosses it
MAX_GUIDED_GAP = 16.0
GAP_DOUBT = 0.1  # for each pixel of gap
MAX_SIDESTEP = 1.5
MIN_LINE = 15  # edge pixels behind an anchor that may be prolonged
LINE_RADIUS = 2.0
LINE_SUPPORT, MIN_GAIN = 0.4, 5  # the reference must show this share of a line, and this many pixels more
FULL_TAIL = 0.4  # an anchor is wholly reliable if the edge behind it is this share of the link's length


@dataclass(frozen=True)
class Paths:
    """The reference's edge points that the anchors vouch for."""

    points: EdgePoints
    confidence: np.ndarray  # C of each point
    number: np.ndarray  # of the unbroken path that each lies on
    bridges: np.ndarray  # (m, 2, 2) ends of the gaps in them

    def under(self, points: EdgePoints, radius: float) -> np.ndarray:
        """The number of the path on which each point lies, or -1."""
        return np.append(self.number, -1)[points.counterparts(self.points, radius)]


def doubt(turn: np.ndarray, distance: np.ndarray, level: int) -> np.ndarray:
    """-log C, for C = exp(-α_c Δθ) exp(-β_c |p_i - p_j|). It adds up along a path."""
    return ALPHA_C * turn + BETA_C * 2**level * distance


def best_between(group: np.ndarray, pairs: np.ndarray, ranked: np.ndarray) -> np.ndarray:
    """Of the `ranked` indices into pairs, the first that joins each two groups of points."""
    ends = np.sort(group[pairs[ranked]], axis=1).astype(np.int64)
    return ranked[np.unique(ends[:, 0] * len(group) + ends[:, 1], return_index=True)[1]]


def gaps(curves: EdgePoints, coarse_path: np.ndarray) -> np.ndarray:
    """The shortest pair of points between each two curves that continue one another.

    The gap may be wider between points that lie on one path of the coarser level.
    """
    pairs = curves.pairs(MAX_GAP)
    guided = np.flatnonzero(coarse_path >= 0)
    wide = guided[curves[guided].pairs(MAX_GUIDED_GAP)]
    pairs = np.concatenate([pairs, wide[np.equal(*coarse_path[wide.T])]])
    chords = np.subtract(*curves.places[pairs.T])
    sidestep = np.abs(np.einsum("ij,kij->i", chords, curves.normals[pairs.T])) / 2
    possible = np.flatnonzero(np.not_equal(*curves.curve[pairs.T]) & (sidestep <= MAX_SIDESTEP))
    order = possible[np.lexsort((sidestep[possible], np.hypot(*chords[possible].T)))]
    return pairs[best_between(curves.curve, pairs, order)]


def between_anchors(
    pairs: np.ndarray, costs: np.ndarray, doubts: np.ndarray, previous: np.ndarray, seeds: np.ndarray
) -> np.ndarray:
    """The points on the best path between each two anchors. The last node of Dijkstra's tree is its root."""
    count = len(seeds)
    reached = np.flatnonzero((previous >= 0) & (previous != count))
    branches = np.column_stack([reached, previous[reached]])
    # Seeds that touch are one anchor, and a point belongs to the anchor from which it was reached.
    anchor = components(np.concatenate([branches, pairs[seeds[pairs].all(1)]]), count)
    total = doubts[pairs].sum(1) + costs
    meetings = np.flatnonzero(np.not_equal(*anchor[pairs.T]) & (total <= -np.log(MIN_THROUGH_CONFIDENCE)))
    on_path = np.zeros(count + 1, bool)
    on_path[count] = True
    for point in pairs[best_between(anchor, pairs, meetings[np.argsort(total[meetings])])].ravel():
        while not on_path[point]:
            on_path[point], point = True, previous[point]
    return on_path[:count]


def propagate(curves: EdgePoints, seeds: np.ndarray, coarse_path: np.ndarray, level: int) -> Paths:
    """The points that are reached from a seed with enough confidence left.

    `seeds` is the confidence with which each point starts. Dijkstra's order is the paper's: best first.
    """
    jumps = gaps(curves, coarse_path)
    pairs = np.concatenate([curves.steps, jumps])
    normals = curves.smooth_normals()
    turn = np.arccos(np.clip(np.einsum("ij,ij->i", *normals[pairs.T]), -1, 1))
    distance = np.hypot(*np.subtract(*curves.places[pairs.T]).T)
    costs = doubt(np.maximum(turn - JITTER, 0), distance, level) + GAP_DOUBT * distance * (distance > 1.5)
    # Every path starts from one extra point, whose links are the seeds. A cost of 0 would mean no link.
    root, seeded = len(curves), np.flatnonzero(seeds)
    links = np.concatenate([pairs, np.column_stack([np.full(len(seeded), root), seeded])])
    costs = np.concatenate([costs, 1e-9 - np.log(seeds[seeded])])
    graph = coo_array((costs, tuple(links.T.astype(np.int32))), shape=(root + 1, root + 1))
    doubts, previous = dijkstra(graph, directed=False, indices=root, return_predecessors=True)
    confidence = np.exp(-doubts[:root])
    kept = (confidence >= MIN_CONFIDENCE) | between_anchors(
        pairs, costs[: len(pairs)], doubts, previous, seeds
    )
    number = components(pairs[kept[pairs].all(1)], len(curves))
    return Paths(curves[kept], confidence[kept], number[kept], curves.places[jumps[kept[jumps].all(1)]])


def link_anchors(anchors: Anchors, path_number: np.ndarray, window: Window) -> list[np.ndarray]:
    """Smooth paths (m, 2) between anchors that face each other, most confident first, each anchor once.

    Two anchors with the same `path_number` are already joined by the reference, which knows the way better.
    """
    first, second = np.triu_indices(len(anchors.lengths), 1)
    places, normals, headings = anchors.points.places, anchors.points.normals, anchors.headings
    chords = places[second] - places[first]
    spans = np.hypot(*chords.T)
    ways = chords / np.maximum(spans, 1)[:, None]
    facing = np.stack([headings[first], -headings[second]])
    turn = np.arccos(np.clip((facing * ways).sum(-1), -1, 1)).sum(0)
    reliability = np.minimum(anchors.lengths[[first, second]] / (FULL_TAIL * spans + MIN_TAIL), 1)
    confidence = np.exp(-doubt(turn, spans, window.level)) * np.sqrt(reliability.prod(0))
    confidence *= (normals[first] * normals[second]).sum(1) > 0  # the bright side stays the bright side
    contrasts = anchors.contrasts[[first, second]]
    confidence *= np.sqrt(contrasts.min(0) / contrasts.max(0))
    near, linked = window.distance <= RIM, np.zeros(window.hole.shape)
    paths, used = [], np.zeros(len(places), bool)
    for pair in np.argsort(-confidence, kind="stable")[: np.count_nonzero(confidence >= MIN_LINK_CONFIDENCE)]:
        ends = [first[pair], second[pair]]
        if used[ends].any():
            continue
        if path_number[ends[0]] == path_number[ends[1]] >= 0:
            used[ends] = True
            continue
        # A cubic Bézier curve, which leaves each anchor along its heading
        t = np.linspace(0, 1, int(spans[pair]) + 2)[:, None]
        (start, stop), (leave, arrive) = places[ends], places[ends] + spans[pair] / 3 * headings[ends]
        path = (1 - t) ** 3 * start + 3 * t * (1 - t) * ((1 - t) * leave + t * arrive) + t**3 * stop
        if not lookup(near, path).all():
            continue
        y, x = np.rint(path).astype(int).T
        if linked[y, x][window.hole[y, x]].max(initial=0) <= PRECEDENCE * confidence[pair]:
            for row in (y, np.maximum(y - 1, 0)):  # two thick, so that no diagonal slips through
                linked[row, x] = np.maximum(linked[row, x], confidence[pair])
            used[ends] = True
            paths.append(path)
    return paths


def prolong_anchors(anchors: Anchors, curves: EdgePoints, window: Window) -> list[np.ndarray]:
    """Straight paths on from long anchors, as far as the reference's edges mostly bear them out.

    A thin line before a busy background is all fragments, of either contrast, that no path can follow.
    """
    long = anchors.lengths >= MIN_LINE
    steps = np.arange(max(window.hole.shape))[:, None]
    rays = anchors.points.places[long, None] + steps * anchors.headings[long, None]
    inside = np.logical_and.accumulate(lookup(window.distance <= RIM, rays), axis=1)
    normals = (anchors.headings[long, ::-1] * [1, -1])[np.nonzero(inside)[0]]
    borne_out = np.zeros(inside.shape)
    borne_out[inside] = EdgePoints(rays[inside], normals).counterparts(curves, LINE_RADIUS) >= 0
    gains = np.cumsum(borne_out - LINE_SUPPORT, axis=1)
    return [ray[: gain.argmax() + 1] for ray, gain in zip(rays, gains, strict=True) if gain.max() >= MIN_GAIN]
