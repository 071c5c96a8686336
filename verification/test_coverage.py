"""How much of the core's Verilog the soak and one whole frame reach."""

import json
from functools import partial

import numpy as np
import pytest

import prism
from prism.hdl.host.plan_file import CorePlan
from prism.hdl.host.video import VideoFormat
from prism.hdl.video.core import VideoCore
from prism.sim.simulator import build_verilog, verilog_of

from . import coverage
from .soak.bench import bench_verilog, running
from .soak.episodes import Episode, Tally, soak

# The core that is synthesised, but for fewer passes in the engine's program.
BRIEF, VIDEO = prism.Settings(passes=(2, 1, 1), sweeps=1, start_sweeps=2), VideoFormat()
FRAMES = 170


@pytest.mark.slow
def test_every_block_is_reached_and_its_coverage_recorded(tmp_path, reports):
    core = coverage.for_coverage(verilog_of(partial(VideoCore, BRIEF, VIDEO)))
    executable, counts = (
        build_verilog(bench_verilog(VIDEO) + core, *coverage.OPTIONS),
        tmp_path / "coverage.dat",
    )
    random = np.random.default_rng(0)
    dead = random.random((2, VIDEO.height, VIDEO.width)) < 0.003
    dead[0, 295:465, 425:595] = False  # a stray that touched the largest cluster would make it too large
    dead[0, 300:460, 430:590] = dead[1, 30:60, 40:90] = True
    with running(executable, VIDEO, 0, f"+verilator+coverage+file+{counts}") as bench:
        Episode(bench, random, CorePlan.from_masks(dead, BRIEF), Tally()).one_frame()
        soak(bench, BRIEF, FRAMES)
    points = coverage.points(counts)
    shares = coverage.shares(points)
    (reports / "coverage.json").write_text(json.dumps(shares, indent=1, sort_keys=True))
    (reports / "unreached.txt").write_text(
        "".join(f"{name}\n" for *_, name, reached in points if not reached)
    )
    assert len(shares) > 20
    assert [block for block, kinds in shares.items() if not kinds["toggles"][0]] == []
