"""From Verilog to a placed and routed ECP5 design, with Yosys and nextpnr.

The flow treats a read of a RAM word in the cycle that it is written as undefined, unless the read port
is `transparent_for` the write. Simulation gives the old word, so a design must not use that read.
Multipliers keep their registers outside, because nextpnr does not time a DSP block with them on.
"""

import json
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from prism.common.errors import PrismError
from prism.constraints import tools, xilinx
from prism.constraints.floorplan import place_blocks
from prism.constraints.ram_registers import fold_ram_registers
from prism.constraints.targets import Target, find_target

# Wide LUTs make a rotator a quarter to two thirds larger.
SYNTHESIS_OPTIONS = "-no-rw-check -nowidelut"
# The static placer reaches the default's clock sooner. The default router beats router2 on both.
PLACE_AND_ROUTE_OPTIONS = ["--placer", "static"]

# nextpnr's names. A LUT counts whether it holds logic, half a carry cell or RAM.
_RESOURCES = {
    "luts": "TRELLIS_COMB",
    "flip_flops": "TRELLIS_FF",
    "block_rams": "DP16KD",
    "multipliers": "MULT18X18D",
}
_PRODUCTS = (
    "netlist.json",
    "nextpnr.json",
    "critical-path.txt",
    "yosys.log",
    "nextpnr-ecp5.log",
    "routed.config",
)


@dataclass(frozen=True)
class Usage:
    used: int
    available: int


@dataclass(frozen=True)
class Result:
    part: str
    resources: dict[str, Usage]  # luts, flip_flops, block_rams and multipliers
    fmax_mhz: float | None  # from register to register; None if not routed, or if there is no such path
    critical_path: Path | None
    unregistered_ram_ports: list[str]  # block RAMs read without their output register
    tools: dict[str, str]
    bitstream: Path | None = None


def build(
    verilog: str,
    top: str,
    target: str,
    folder: Path,
    *,
    clock_mhz: float = 100.0,
    seed: int = 1,
    route: bool = True,
    progress: Callable[[str], object] = lambda step: None,
) -> Result:
    """Build the module `top`, leaving the Verilog, netlist and logs in `folder`.

    `clock_mhz` is what the tools aim at; to miss it is no error. Without `route` the design is only
    synthesised and packed, which gives the resources, even if they exceed the part's. Pins are placed
    freely, except on a board, which gets a bitstream if the design keeps up with its clock. `progress` is
    given the name of each step as it starts.
    """
    part = find_target(target)
    if not re.fullmatch(r"[A-Za-z_]\w*", top, re.ASCII):
        raise PrismError(f"{top!r} is not a name for a Verilog module")
    if not 0 < clock_mhz < math.inf:
        raise PrismError(f"the clock must be a positive number of MHz, not {clock_mhz}")
    versions = tools.versions()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for product in (*_PRODUCTS, f"{top}.bit"):  # an earlier build's must not pass for this one's
            (folder / product).unlink(missing_ok=True)
        (folder / f"{top}.v").write_text(verilog)
    except OSError as error:
        raise PrismError(f"{folder}: cannot build there ({error.strerror})") from error

    progress("synthesising")
    if part.device is None:
        counts = xilinx.count_resources(verilog, top, folder)
        return Result(
            part.part, {name: Usage(*pair) for name, pair in counts.items()}, None, None, [], versions
        )
    netlist = _synthesise(verilog, top, part, folder)
    unregistered = fold_ram_registers(netlist["modules"][top])
    if route:
        progress("choosing sites for the block RAMs and multipliers")
        place_blocks(netlist["modules"][top], part.chip, seed)
    (folder / "netlist.json").write_text(json.dumps(netlist))

    progress("placing and routing" if route else "packing")
    tools.run(
        "nextpnr-ecp5",
        folder,
        *(f"--{part.device}", "--package", part.package, "--speed", str(part.speed_grade)),
        *("--json", "netlist.json", "--report", "nextpnr.json"),
        *("--freq", str(clock_mhz), "--timing-allow-fail", "--seed", str(seed)),
        *([*PLACE_AND_ROUTE_OPTIONS, *_pin_options(part, folder)] if route else ["--pack-only"]),
    )
    report = json.loads((folder / "nextpnr.json").read_text())
    fmax = min((clock["achieved"] for clock in report["fmax"].values()), default=None) if route else None
    critical_path = None
    if fmax is not None:
        critical_path = folder / "critical-path.txt"
        critical_path.write_text(_describe_critical_paths(report))
    resources = {name: Usage(**report["utilization"][cell]) for name, cell in _RESOURCES.items()}
    bitstream = None
    if part.pins and fmax is not None and fmax >= part.clock_mhz:
        progress("writing the bitstream")
        bitstream = folder / f"{top}.bit"
        tools.run("ecppack", folder, "--compress", "routed.config", bitstream.name)
    return Result(part.part, resources, fmax, critical_path, unregistered, versions, bitstream)


def _synthesise(verilog: str, top: str, part: Target, folder: Path) -> dict[str, Any]:
    # A product that is already a sum of partial products no longer looks like one for a DSP slice.
    in_logic = [
        f"{step} {top}.{block} {top}.*.{block}"
        for block in part.logic_multipliers
        for step in ("wreduce", "alumacc")
    ]
    tools.yosys(
        verilog, top, folder, *in_logic, f"synth_ecp5 -top {top} {SYNTHESIS_OPTIONS} -json netlist.json"
    )
    return json.loads((folder / "netlist.json").read_text())


def _pin_options(part: Target, folder: Path) -> list[str]:
    if not part.pins:
        return []
    lines = [
        f'LOCATE COMP "{port}" SITE "{pin}";\nIOBUF PORT "{port}" IO_TYPE=LVCMOS33 PULLMODE=UP;\n'
        for port, pin in part.pins.items()
    ]
    (folder / "pins.lpf").write_text("".join(lines))
    return ["--lpf", "pins.lpf", "--textcfg", "routed.config"]


def _describe_critical_paths(report: dict[str, Any]) -> str:
    """The slowest path between registers, as a table of delays."""
    lines = []
    for path in report["critical_paths"]:
        if "<async>" in (path["from"], path["to"]):
            continue
        lines += [f"From {path['from']} to {path['to']}", f"{'ns':>6} {'total':>6}  {'kind':9}{'tile':9}name"]
        total = 0.0
        for step in path["path"]:
            total += step["delay"]
            end = step["to"]
            name = step["net"] if step["type"] == "routing" else f"{end['cell']}.{end['port']}"
            tile = ",".join(map(str, end["loc"]))
            lines.append(f"{step['delay']:6.2f} {total:6.2f}  {step['type']:9}{tile:9}{name}")
        lines.append("")
    return "\n".join(lines)
