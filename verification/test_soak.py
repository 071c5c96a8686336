"""Small frames through the whole core, with random detectors, stalls and faults."""

import json
from functools import partial

import pytest

import prism
from prism.hdl.host.video import VideoFormat
from prism.hdl.video.core import VideoCore
from prism.sim.simulator import build_standalone

from .soak.bench import bench_verilog, running
from .soak.episodes import soak

# Few passes leave most cycles to the blocks around the engine, which are the ones that are synthesised.
QUICK = prism.Settings(margin=8, passes=(1, 1), sweeps=1, start_sweeps=2, window_blocks=64, cluster_side=32)
VIDEO = VideoFormat()
FRAMES = {"short": 170, "long": 1000}


@pytest.mark.slow
@pytest.mark.parametrize("length", FRAMES)
def test_no_frame_is_lost_or_wrong_without_a_flag(length, request):
    executable = build_standalone(partial(VideoCore, QUICK, VIDEO), bench_verilog(VIDEO))
    with running(executable, VIDEO) as bench:
        tally = soak(bench, QUICK, FRAMES[length], seed=list(FRAMES).index(length))
    if length == "long":
        report = request.getfixturevalue("reports") / "soak.json"
        report.write_text(json.dumps(vars(tally), indent=1, sort_keys=True))
        assert [corner for corner, count in tally.corners.items() if not count] == []
