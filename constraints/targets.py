"""The parts and boards that ``prism synth`` builds for."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from prism.common.errors import PrismError

Design = Literal[
    "core", "engine", "board"
]  # the video core, the bare cluster engine, or that on a serial link


@dataclass(frozen=True)
class Target:
    part: str  # the maker's order code
    design: Design
    clock_mhz: float  # that a build must reach, unless the user names another
    device: str | None = None  # this and the next two as nextpnr spells them; None where it cannot route
    package: str = ""
    speed_grade: int = 8
    changes: Mapping[str, int] = field(default_factory=dict)  # to the settings, so that the design fits
    logic_multipliers: tuple[str, ...] = ()  # blocks that multiply in LUTs, for want of DSP slices
    pins: Mapping[str, str] = field(default_factory=dict)  # of a board, all 3.3 V; a bitstream needs them

    @property
    def chip(self) -> str:
        """The order code without its speed grade and package."""
        return self.part.rpartition("-")[0]


TARGETS = {
    "ecp5-85f": Target("LFE5U-85F-8BG554C", "core", 90, "85k", "CABGA554"),
    "ecp5-45f": Target(
        "LFE5U-45F-8BG554C", "engine", 75, "45k", "CABGA554",
        changes={"window_blocks": 512, "cluster_side": 96, "relax_lanes": 4},
        logic_multipliers=("slope",),
    ),
    "xc7": Target("XC7A200T", "core", 90),
    # The pins are those of amaranth-boards: the 100 MHz oscillator and the FT2232H's serial port.
    "ecpix5": Target(
        "LFE5UM5G-85F-8BG554I", "board", 100, "um5g-85k", "CABGA554",
        pins={"clk": "K23", "rx": "R26", "tx": "R24"}
    ),
}  # fmt: skip


def find_target(name: str) -> Target:
    if name.lower() not in TARGETS:
        raise PrismError(f"unknown target {name!r}; the targets are {', '.join(TARGETS)}")
    return TARGETS[name.lower()]
