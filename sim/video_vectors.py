"""What goes into the video core and what must come out, and the Verilog bench that checks it."""

from collections.abc import Sequence
from importlib.resources import files

import jinja2
import numpy as np
from amaranth import Shape
from amaranth.lib.wiring import In

from prism.common.frame import fill_cluster, mended
from prism.common.model import run_keys
from prism.common.sequence import Past, Pasts, next_frame
from prism.fixed_point.cheap_fill import cheap_fill
from prism.fixed_point.model import FIXED
from prism.hdl.host import records
from prism.hdl.host.plan_file import CorePlan
from prism.hdl.host.plan_words import Task
from prism.hdl.host.registers import REGISTERS
from prism.hdl.host.video import BANDS, OUTPUT_USER, VideoFormat
from prism.hdl.video.core import TOP, VideoCore

BENCH = "prism_bench"


def repaired(
    plan: CorePlan, frame: np.ndarray, finished: Sequence[Task] | None = None, pasts: Pasts | None = None
) -> np.ndarray:
    """Both bands of a frame as they leave the core, if it finishes these clusters, or by default all.

    With a temporal plan, ``pasts`` is what the last frame left, and is brought up to date.
    """
    result = np.stack([cheap_fill(band, dead) for band, dead in zip(frame, plan.dead, strict=True)])
    bands = [mended(band, each, FIXED) for band, each in zip(frame, plan.plans, strict=False)]
    settings, keys, pasts = plan.settings, run_keys(plan.seed, plan.settings), {} if pasts is None else pasts
    for band, cluster, *_ in plan.tasks if finished is None else finished:
        both, name = (bands[band], bands[1 - band] if len(bands) == BANDS else None), (band, cluster.name)
        if plan.temporal:
            pasts[name] = next_frame(cluster, *both, pasts.get(name, Past()), FIXED, settings, keys)
        else:
            fill_cluster(cluster, *both, FIXED, settings, keys)
        result[band][cluster.window][cluster.hole] = bands[band].frame[cluster.window][cluster.hole]
    return result


def to_data(frames: np.ndarray, video: VideoFormat) -> np.ndarray:
    """``tdata`` for each pixel of frames whose last axes are band, row and column."""
    return frames[..., 0, :, :].astype(np.int64) | frames[..., 1, :, :].astype(np.int64) << video.sample_bits


def from_data(data: np.ndarray, video: VideoFormat) -> np.ndarray:
    bands = [data >> band * video.sample_bits & (1 << video.sample_bits) - 1 for band in range(BANDS)]
    return np.stack(bands, -3).astype(np.uint16)


def clean_user(plan: CorePlan) -> np.ndarray:
    """``m_axis_tuser`` for each pixel of a frame that is not flagged."""
    start = np.zeros(plan.shape, bool)
    start[0, 0] = True
    return records.pack(OUTPUT_USER, start, plan.dead[0] + 2 * plan.dead[1], 0)


def vector_files(
    plan: CorePlan, frames: np.ndarray, video: VideoFormat, pasts: Pasts | None = None
) -> dict[str, str]:
    """The bench's files, by name, for a stack of frames."""
    last = np.arange(plan.shape[1]) == plan.shape[1] - 1
    marks = clean_user(plan) | last << records.width(OUTPUT_USER)
    pasts = {} if pasts is None else pasts
    results = np.stack([repaired(plan, frame, pasts=pasts) for frame in frames])
    expected = to_data(results, video) | marks << video.data_bits
    tables = {
        "plan": np.frombuffer(plan.to_bytes(), "<u8"),
        "input": to_data(frames, video),
        "expected": expected,
    }
    return {f"{name}.hex": hex_lines(words) for name, words in tables.items()}


def hex_lines(words: np.ndarray) -> str:
    return "".join(f"{word:x}\n" for word in words.ravel().tolist())


def bench_verilog(video: VideoFormat, plan_words: int, frames: int = 1, top: str = TOP) -> str:
    """The bench, with room for a plan of so many words. It sends so many frames unless told otherwise."""
    members = VideoCore.members(video)
    ports = [(name, Shape.cast(member.shape).width, member.flow == In) for name, member in members.items()]
    template = jinja2.Template(
        files("prism.sim").joinpath("video_bench.v").read_text(), keep_trailing_newline=True
    )
    return template.render(
        top=top, video=video, ports=ports, registers=REGISTERS, plan_words=plan_words, frames=frames
    )


def scene(shape: tuple[int, int], video: VideoFormat, frames: int = 1, seed: int = 0) -> np.ndarray:
    """Waves, a checkerboard and noise, in two bands that are up to two pixels out of register."""
    random, (y, x) = np.random.default_rng(seed), np.indices(shape)
    top, stack = (1 << video.sample_bits) - 1, []
    for _ in range(frames):
        phase, shift = random.uniform(0, 100), random.integers(-2, 3, 2)
        views = [
            np.sin((u + phase) / 7) * np.cos(v / 5 + phase) + ((u + phase) // 11 + v // 9) % 2
            for v, u in ((y, x), (y + shift[0], x + shift[1]))
        ]
        levels = np.stack([0.4 + 0.15 * views[0], 0.6 - 0.1 * views[1]])
        stack.append(top * (levels + random.normal(0, 0.004, levels.shape)))
    return np.rint(stack).astype(np.uint16)


def drifting_scene(shape: tuple[int, int], video: VideoFormat, frames: int, seed: int = 0) -> np.ndarray:
    """A scene with new noise, a drifting offset and a wandering blot, which is cut every eight frames."""
    random, top = np.random.default_rng(seed), (1 << video.sample_bits) - 1
    stack = scene(shape, video, -(-frames // 8), seed).repeat(8, 0)[:frames].astype(float)
    for number, frame in enumerate(stack):
        frame += top * (0.002 * number + random.normal(0, 0.002, frame.shape))
        frame[:, shape[0] // 2 :][:, :4, 3 * number % shape[1] :][..., :5] += top / 8
    return np.rint(stack.clip(0, top)).astype(np.uint16)
