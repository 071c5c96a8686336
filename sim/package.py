"""The files of ``prism export``."""

import numpy as np

from prism.common.settings import Settings
from prism.hdl.host import register_pages
from prism.hdl.host.plan_file import CorePlan
from prism.hdl.host.video import BANDS, WORD_BYTES, VideoFormat, fingerprint
from prism.hdl.video.core import TOP
from prism.hdl.video.top import core_verilog
from prism.sim import video_vectors as vectors

FRAMES = 2
CONTENTS = {
    "README.md": "This page.",
    f"{TOP}.v": f"The core, in Verilog-2005 with no vendor's cells. Its top module is `{TOP}`.",
    f"{TOP}.h": "The registers, the plan's header and `prism_start`, for C.",
    "registers.md": "The registers, for people.",
    f"{TOP}.sdc": "The clock, for Quartus, Radiant and Synplify.",
    f"{TOP}.xdc": "The clock, for Vivado.",
    f"{TOP}.lpf": "The clock, for Diamond and nextpnr.",
    f"{vectors.BENCH}.v": "A self-checking bench with a model memory. Its first lines list its options.",
    "plan.hex": "The bench's plan file, in 64-bit words.",
    "input.hex": f"{FRAMES} generated frames: `s_axis_tdata`, a pixel to a line.",
    "expected.hex": "What the fixed-point model makes of them: `m_axis_tlast`, `tuser` and `tdata`.",
}


def example(settings: Settings, video: VideoFormat, seed: int) -> CorePlan:
    """A small detector with scattered defects, a dead line, and a cluster in each band if there is room."""
    height, width = min(video.height, 64), min(video.width, 80)
    dead = np.random.default_rng(seed).random((BANDS, height, width)) < 0.01
    dead[0, height // 8] = True
    dead[0, height // 2 :, width // 4 :][: height // 5, : width // 5] = True
    dead[1, height // 4 :, -width // 8 :][: height // 8] = True
    return CorePlan.from_masks(list(dead), settings, seed)


def files(plan: CorePlan, video: VideoFormat, clock_mhz: float) -> dict[str, str]:
    """The text of each file in ``CONTENTS``."""
    clock = f"create_clock -name aclk -period {1000 / clock_mhz:.3f} [get_ports aclk]\n"
    note = "# The core has one clock and only single-cycle paths. Every port is synchronous to aclk.\n"
    words = len(plan.to_bytes()) // WORD_BYTES
    return {
        "README.md": _readme(plan.settings, video),
        f"{TOP}.v": core_verilog(plan.settings, video),
        f"{TOP}.h": register_pages.c_header(plan.settings, video),
        "registers.md": register_pages.markdown(),
        f"{TOP}.sdc": note + clock,
        f"{TOP}.xdc": note + clock,
        f"{TOP}.lpf": f'{note}FREQUENCY PORT "aclk" {clock_mhz:g} MHz;\n',
        f"{vectors.BENCH}.v": vectors.bench_verilog(video, words, FRAMES),
        **vectors.vector_files(plan, vectors.drifting_scene(plan.shape, video, FRAMES, plan.seed), video),
    }


def _readme(settings: Settings, video: VideoFormat) -> str:
    table = "\n".join(f"| `{name}` | {meaning} |" for name, meaning in CONTENTS.items())
    return f"""\
# {TOP}

Repairs the dead pixels of two bands, in frames of up to {video.width}×{video.height} with \
{video.sample_bits}-bit samples.
It takes any plan made with its settings, whose fingerprint is 0x{fingerprint(settings):04X}.
The datasheet, docs/datasheet.md in prism-fpga, describes its ports, timing and faults.

| File | Contents |
|---|---|
{table}

## Check it

In this folder; the bench ends with PASS or FAIL.

```sh
verilator --lint-only {TOP}.v
verilator --binary -j 0 -Wno-lint --timescale 1ns/1ns {vectors.BENCH}.v {TOP}.v
obj_dir/V{vectors.BENCH}
```

## Start it

1. Hold `aresetn` low for 16 cycles.
2. Copy a file from `prism plan` into memory, and set aside {video.buffer_bytes:,} bytes for frames
   and history. Both start on a multiple of 4 KB.
3. Call `prism_start`, which writes SIZE, PLAN_KEY, PLAN_ADDRESS and BUFFER_ADDRESS, and sets CONTROL.ENABLE.
"""
