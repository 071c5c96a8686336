"""The cells that go to place and route, simulated one by one."""

import json

import numpy as np
import pytest

import prism
from prism.constraints import flow
from prism.hdl.host.plan_file import CorePlan
from prism.hdl.host.video import VideoFormat
from prism.hdl.verilog import to_verilog
from prism.hdl.video.core import VideoCore
from prism.sim.simulator import TOP, build_verilog
from prism.sim.video_vectors import drifting_scene

from .netlist.gates import gate_verilog
from .soak.bench import Traffic, bench_verilog, running

# Short words and a short program halve the cells and the cycles. The memories have their full depth.
SETTINGS = prism.Settings(
    value_bits=11, fraction_bits=1, guide_bits=4, match_bits=3, slope_bits=4, weight_bits=3, relax_lanes=4,
    passes=(1, 1), sweeps=1, start_sweeps=2, margin=12,
)  # fmt: skip
VIDEO = VideoFormat(64, 64, 8)


@pytest.mark.slow
def test_the_synthesised_core_equals_fixed(tmp_path, reports):
    built = flow.build(to_verilog(VideoCore(SETTINGS, VIDEO), TOP), TOP, "ecp5-85f", tmp_path, route=False)
    gates = bench_verilog(VIDEO) + gate_verilog(tmp_path)
    executable = build_verilog(gates, "--top-module", "soak_bench", optimise=False)

    dead = np.random.default_rng(0).random((2, 34, 38)) < 0.02
    dead[0, 20:29, 21:32] = dead[1, 4] = True
    frames = drifting_scene(dead.shape[1:], VIDEO, 2) * ~dead
    with running(executable, VIDEO) as bench:
        bench.start(CorePlan.from_masks(dead, SETTINGS, temporal=True))
        bench.set_traffic(Traffic(*[30] * 7))
        for frame in frames:
            bench.send(bench.lines(frame))
        results = [bench.receive(patience=30_000) for _ in frames]
        assert bench.errors() <= {"stall"}
        cycles = bench.counts()["cycles"]
    corrector = prism.Corrector(*dead, preset=SETTINGS, engine="fixed", temporal=True)
    for frame, result in zip(frames, results, strict=True):
        assert not result.flagged
        np.testing.assert_array_equal(result.pixels, corrector.pair(*frame))
        np.testing.assert_array_equal(result.estimates, dead)
    cells = {name: usage.used for name, usage in built.resources.items()}
    (reports / "netlist.json").write_text(json.dumps(cells | {"cycles": cycles}, indent=1))
