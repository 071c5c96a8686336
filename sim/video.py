"""Frames through the whole simulated video core, and its rate.

This runs the Verilog bench that ``prism export`` writes, with no Python in the loop.
"""

import math
import re
import subprocess
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from prism.common.sequence import Pasts
from prism.common.settings import Settings
from prism.fixed_point.formats import is_counts
from prism.hdl.host.cycles import estimate
from prism.hdl.host.plan_file import CorePlan
from prism.hdl.host.registers import REGISTERS
from prism.hdl.host.video import BANDS, MAX_SAMPLE_BITS, VideoFormat, runs_alone
from prism.hdl.video.core import VideoCore
from prism.sim import video_vectors as vectors
from prism.sim.runner import BenchError, Progress, new_wave_file
from prism.sim.simulator import TOP, build_standalone

SIMULATED = VideoFormat(2048, 2048, MAX_SAMPLE_BITS)  # one build for every frame
PLAN_WORDS = 1 << 22
MEASURED_FRAMES = 6
STEP = 1 / 50  # by which the period is shortened until the core falls behind
DRIFT = 1 / 1000  # of a period, from frame to frame, that the memory's random stalls explain


class TooFast(BenchError):
    """The source outran the core, which held it back or missed a deadline."""


class History(NamedTuple):
    """What one simulation of a temporal plan hands to the next."""

    words: np.ndarray  # that the core left in its memory
    pasts: Pasts  # the model's own, for the bench to check the core against


class Run(NamedTuple):
    frames: np.ndarray  # as they left
    entered: np.ndarray  # the cycle in which each row of each frame had come in
    left: np.ndarray  # and had left
    words_read: int
    words_written: int
    history: History | None


class Rate(NamedTuple):
    """All in cycles or bus words, from a source that cannot wait, and with no frame flagged."""

    period: int
    latency: int  # from a frame's first row in to its first row out
    worst_latency: int  # the same, for whichever row waits longest
    words_read: int  # for each frame
    words_written: int


def run(
    plan: CorePlan,
    frames: np.ndarray,
    count: int | None = None,
    period: int = 0,
    progress: Progress | None = None,
    waves: Path | None = None,
    history: History | None = None,
) -> Run:
    """Sends ``count`` frames, repeating the stack, and raises ``BenchError`` unless all equal the model.

    With no ``period`` the source waits for the core, and no deadline applies.
    """
    count, height = count or len(frames), plan.shape[0]
    bench = vectors.bench_verilog(SIMULATED, PLAN_WORDS, top=TOP)
    executable = build_standalone(partial(VideoCore, plan.settings, SIMULATED), bench, trace=bool(waves))
    command = [str(executable), f"+frames={count}", f"+period={period}", "+record", *["+waves"] * bool(waves)]
    kept, pasts = sum(task.history_words for task in plan.tasks), dict(history.pasts) if history else {}
    command += [f"+history={kept}", *["+resume"] * bool(history)]
    if plan.temporal:
        frames = frames[np.arange(count) % len(frames)]
    cycles: dict[str, list[int]] = {"in": [], "out": []}
    with tempfile.TemporaryDirectory(prefix="prism-bench-") as temporary:
        folder, said = Path(temporary), ""
        for name, text in vectors.vector_files(plan, frames, SIMULATED, pasts).items():
            (folder / name).write_text(text)
        if history:
            (folder / "history.hex").write_text(vectors.hex_lines(history.words))
        if waves:
            (folder / "waves.fst").symlink_to(new_wave_file(waves, "video_bench"))
        with subprocess.Popen(
            command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as simulator:
            try:
                for line in simulator.stdout or ():
                    if not (row := re.fullmatch(r"(in|out) (\d+)\n", line)):
                        said += line
                        continue
                    cycles[row[1]].append(int(row[2]))
                    if progress and row[1] == "out":
                        progress(len(cycles["out"]), count * height)
            except BaseException:
                simulator.kill()
                raise
        if not (passed := re.search(r"^words (\d+) (\d+)\nPASS", said, re.MULTILINE)):
            errors = re.search(r"ERRORS reads (\w+)", said)
            late = errors and int(errors[1], 16) == REGISTERS["errors"].encode(deadline=1)
            failure = TooFast if period and (late or "held its input back" in said) else BenchError
            raise failure(f"the video core failed its bench:\n{said}")
        data = _read_hex(folder / "output.hex").astype(np.int64)
        history = History(_read_hex(folder / "history.hex"), pasts) if kept else None
    entered, left = (np.reshape(each, (count, height)) for each in cycles.values())
    pixels = vectors.from_data(data.reshape(count, *plan.shape), SIMULATED)
    return Run(pixels, entered, left, int(passed[1]), int(passed[2]), history)


def _read_hex(path: Path) -> np.ndarray:
    return np.array([int(word, 16) for word in path.read_text().split()], np.uint64)


def takes(frames: Sequence[np.ndarray], settings: Settings, temporal: bool = False) -> bool:
    """Whether these bands of a frame can go through the simulated core."""
    counts = all(is_counts(frame.dtype) for frame in frames)
    return runs_alone(settings, temporal) and counts and SIMULATED.takes(frames[0].shape)


def repair(
    plan: CorePlan,
    frames: Sequence[np.ndarray],
    progress: Progress | None = None,
    waves: Path | None = None,
    history: History | None = None,
) -> tuple[list[np.ndarray], int, History | None]:
    """One frame through the core: its bands, the cycles from first row in to last out, and the history."""
    # The core's samples have no sign, and every stage commutes with an offset.
    floors = [np.iinfo(frame.dtype).min for frame in frames]
    stack = np.zeros((1, BANDS, *plan.shape), np.uint16)
    stack[0, : len(frames)] = [
        frame.astype(np.int32) - floor for frame, floor in zip(frames, floors, strict=True)
    ]
    result = run(plan, stack, progress=progress, waves=waves, history=history)
    bands = [
        (band.astype(np.int32) + floor).astype(frame.dtype)
        for band, floor, frame in zip(result.frames[0], floors, frames, strict=False)
    ]
    return bands, int(result.left[0, -1] - result.entered[0, 0]), result.history


def measure(masks: Sequence[np.ndarray], settings: Settings, seed: int = 0, temporal: bool = False) -> Rate:
    """The shortest period at which the core keeps up with this detector, under the bench's memory model.

    ``masks`` has the dead pixels of one band or of both. The cycle model only says where to start looking.
    """
    plan = CorePlan.from_masks(masks, settings, seed, temporal)
    frames = vectors.scene(plan.shape, VideoFormat(), seed=seed)
    period, too_short = round(estimate(plan).period * (1 - STEP)), False
    longest = 2 * period
    while period < longest:
        try:
            result = run(plan, frames, MEASURED_FRAMES, period)
        except TooFast:
            period, too_short = round(period * (1 + STEP / 2)), True
            continue
        # The ring hides a shortfall for a while, but each frame then waits that much longer than the last.
        # The first has the core to itself, and the last two have no input to share the memory with.
        waits = (result.left - result.entered)[1:-2]
        shortfall = int(waits[-1].max() - waits[0].max()) // (len(waits) - 1)
        noise = math.ceil(period * DRIFT)
        if shortfall > noise:
            # Far behind, the end of the run distorts the waits, so the steps stay small.
            period, too_short = period + min(shortfall, round(2 * STEP * period)) + noise, True
        elif too_short:
            words = (count // MEASURED_FRAMES for count in (result.words_read, result.words_written))
            return Rate(period, int(waits[:, 0].max()), int(waits.max()), *words)
        else:
            period = round(period * (1 - STEP))
    raise BenchError(f"the video core does not keep up even at {longest:,} cycles a frame")
