"""Random detectors and what they see, drawn so that the awkward ones are common."""

from collections.abc import Iterator

import numpy as np

from prism.common.errors import PrismError
from prism.common.settings import Settings
from prism.hdl.host.plan_file import CorePlan
from prism.hdl.host.video import BANDS, MIN_SIDE, VideoFormat
from prism.sim.video_vectors import drifting_scene, scene

LARGEST = 56  # side of a frame
SCENES = (
    "waves",
    "drift",
    "drift",
    "shifted bands",
    "few counts",
    "fire",
    "flat",
    "black and white",
    "noise",
    "stripes",
)


def detector(random: np.random.Generator, settings: Settings, temporal: bool, large: bool) -> CorePlan:
    """A ``large`` one has a single cluster, whose fill is more than the core's queues hold."""
    if large:
        dead = random.random((BANDS, 36, 40)) < 0.01
        dead[random.integers(BANDS), 9:33, 10:36] = True
        return CorePlan.from_masks(dead, settings, temporal=temporal)
    while True:
        shape = np.clip(random.integers(MIN_SIDE - 6, LARGEST, 2), MIN_SIDE, None)
        dead = random.random((BANDS, *shape)) < random.choice([0, 0.01, 0.05, 0.3], (BANDS, 1, 1))
        for _ in range(random.choice([0, 0, 1, 2])):
            plane = dead[random.integers(BANDS)]
            lines = plane if random.integers(2) else plane.T
            lines[random.integers(len(lines)) :][: random.integers(1, 4)] = True
        for _ in range(random.choice([0, 1, 1, 1, 2, 2, 3])):
            dead[random.integers(BANDS)] |= _blob(random, shape)
        try:
            masks, seed = dead[: 1 + (random.random() < 0.9)], int(random.integers(2**32))
            plan = CorePlan.from_masks(masks, settings, seed, temporal)
        except PrismError:  # too large for this build
            continue
        if all(task.known.any() for task in plan.tasks):
            return plan


def _blob(random: np.random.Generator, shape: np.ndarray) -> np.ndarray:
    radii, centre = random.uniform(3.5, random.choice([6, 8, 16]), 2), random.uniform(0, shape)
    y, x = (abs(np.indices(shape).T - centre) / radii).T
    return np.hypot(y, x) < 1 if random.integers(2) else np.maximum(y, x) < 1


def footage(
    random: np.random.Generator, kind: str, plan: CorePlan, video: VideoFormat, count: int
) -> np.ndarray:
    """Frames by band, row and column, with rubbish in the dead pixels."""
    top, size = (1 << video.sample_bits) - 1, (count, BANDS, *plan.shape)
    frames = scene(plan.shape, video, count, int(random.integers(2**32)))
    match kind:
        case "drift":
            frames = drifting_scene(plan.shape, video, count, int(random.integers(2**32)))
        case "shifted bands":
            frames[:, 0] = random.integers(0, top + 1, frames[:, 0].shape)
            frames[:, 1] = [np.roll(frame, random.integers(-4, 5, 2), (0, 1)) for frame in frames[:, 0]]
        case "few counts":
            frames = (frames >> random.integers(4, video.sample_bits - 1)) + random.integers(top // 2)
        case "fire":
            hot = np.array([_blob(random, np.array(plan.shape)) for _ in frames])[:, None]
            frames = np.where(hot & (random.random(size) < 0.15), top, frames >> 8)
        case "flat":
            frames = np.broadcast_to(random.choice([0, 1, top // 3, top], (count, BANDS, 1, 1)), size)
        case "black and white":
            frames = (frames > top // 2) * top
        case "noise":
            frames = random.integers(0, 2, size) * top
        case "stripes":  # which tie in the alignment and in the search
            lines = np.indices(plan.shape)[random.integers(2)]
            bands = [(lines + shift) // 2 % 2 * 99 for shift in (0, random.integers(4))]
            frames = np.broadcast_to(bands, size)
    return np.where(plan.dead, random.integers(0, top + 1, size), frames).astype(np.uint16)


def _features(plan: CorePlan) -> dict[str, bool]:
    (height, width), tasks = plan.shape, plan.tasks
    boxes = [task.cluster.box for task in tasks]
    edges = np.array(
        [(y == 0, x == 0, y + rows == height, x + columns == width) for y, x, rows, columns in boxes]
    )
    edges = edges.reshape(-1, 4).astype(bool)
    sides = dict(zip(("top", "left", "bottom", "right"), edges.any(0), strict=True))
    return {
        "no cluster": not tasks,
        "three clusters or more": len(tasks) >= 3,
        "clusters in both bands": len({task.band for task in tasks}) == BANDS,
        "two clusters in one window": any((~task.known & ~task.cluster.hole).any() for task in tasks),
        "a cluster dead in both bands": any(
            task.alive is not None and not task.alive[task.cluster.hole].all() for task in tasks
        ),
        "a reference too dead to guide": len(plan.plans) == BANDS
        and any(task.alive is None for task in tasks),
        "a temporal cluster with no witness": plan.temporal
        and any(not task.witnesses.size for task in tasks),
        "one band": len(plan.plans) == 1,
        **{f"a cluster on the {side} edge": touches for side, touches in sides.items()},
        "a cluster in a corner": ((edges[:, 0] | edges[:, 2]) & (edges[:, 1] | edges[:, 3])).any(),
        "the first pixel dead": np.any(plan.dead, 0)[0, 0],
        "the last pixel dead": np.any(plan.dead, 0)[-1, -1],
        "a dead row": np.all(plan.dead, 2).any(),
        "a dead column": np.all(plan.dead, 1).any(),
        "the least width": width == MIN_SIDE,
        "the least height": height == MIN_SIDE,
        **{f"a width of 4n + {rest}": width % 4 == rest for rest in range(4)},
    }


def corners(plan: CorePlan) -> Iterator[tuple[str, bool]]:
    """Each corner case of a detector, and whether this one has it."""
    return ((f"detector: {name}", bool(present)) for name, present in _features(plan).items())
