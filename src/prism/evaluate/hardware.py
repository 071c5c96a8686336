"""The hardware for some settings: its Verilog, and its cycles on a detector."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from prism.common.frame import cut_views, mended
from prism.common.model import run_keys
from prism.common.plan import make_plan
from prism.common.settings import Settings
from prism.constraints.targets import Design, Target
from prism.fixed_point.model import FIXED
from prism.hdl.board import Top
from prism.hdl.engine import ClusterEngine
from prism.hdl.host.link import BAUD
from prism.hdl.host.packing import check_fits
from prism.hdl.host.video import VideoFormat
from prism.hdl.verilog import to_verilog
from prism.hdl.video.top import SHELL, shell_verilog
from prism.sim import engine_bench, video, video_vectors


class Timing(NamedTuple):
    cycles_per_frame: int
    latency_cycles: int | None = None  # from a frame's first row in to its first row out


def verilog(design: Design, target: Target, settings: Settings, frames: VideoFormat) -> tuple[str, str]:
    """The text to place and route, and the name of its top module."""
    if design == "core":
        return shell_verilog(settings, frames), SHELL
    if design == "board":
        return to_verilog(Top(settings, round(target.clock_mhz * 1e6 / BAUD)), "prism_board"), "prism_board"
    return to_verilog(ClusterEngine(settings), "prism_engine"), "prism_engine"


def timing(
    design: Design, masks: Sequence[np.ndarray], settings: Settings, seed: int, temporal: bool = False
) -> Timing:
    """Simulated: the shortest period that the core sustains, or the loading and filling of the engine."""
    if design == "core":
        rate = video.measure(masks, settings, seed, temporal)
        return Timing(rate.period, rate.latency)
    plans, jobs = [make_plan(mask, settings) for mask in masks], []
    (frame, *_) = video_vectors.scene(masks[0].shape, VideoFormat(), seed=seed)
    bands = [mended(band, plan, FIXED) for band, plan in zip(frame, plans, strict=False)]
    for band, other in zip(bands, reversed(bands), strict=True):
        for cluster in band.plan.clusters:
            check_fits(cluster, settings)
            views = cut_views(cluster, band, None if other is band else other, FIXED, settings)
            jobs += [job for job, _ in views]
    outcomes = engine_bench.run(jobs, settings, run_keys(seed, settings))
    return Timing(sum(outcome.loading_cycles + outcome.engine_cycles for _, outcome in outcomes))
