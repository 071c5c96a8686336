"""Synthesise the hardware, place and route it, and simulate its rate on a detector's masks.

DIR receives the Verilog, the logs and report.json. The exit status is 1 if the design misses its clock or
does not fit. A frame rate is the routed clock over the simulated cycles between frames.
"""

import argparse
import json
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from prism.cli import options
from prism.common.errors import PrismError
from prism.common.settings import Settings
from prism.constraints import flow, tools
from prism.constraints.targets import TARGETS, Design, Target
from prism.files.masks import read_mask
from prism.files.output import check_outputs, staged

REPORT_VERSION = 1
DESIGNS = {"core": "video core", "engine": "cluster engine", "board": "cluster engine behind a serial link"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--out", type=Path, required=True, metavar="DIR", help="a new folder")
    add("--mask", type=Path, help="the detector's defects, for the cycles and the frame rate")
    add("--reference-mask", type=Path, metavar="MASK", help="those of the other band")
    add(
        "--temporal",
        action="store_true",
        help="simulate the rate with a temporal plan; the build is the same",
    )
    add("--clock", type=float, metavar="MHZ", help="the clock to reach (default: the target's)")
    add("--engine-only", action="store_true", help="build the cluster engine without the video core")
    add("--sample-bits", type=int, default=14, metavar="N", help="of the video core (default: 14)")
    add("--placement-seed", type=int, default=1, metavar="N", help="nextpnr's seed (default: 1)")
    add("--force", action="store_true", help="build in a folder that is not empty")
    add_flow_options(parser)


def add_flow_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--target", choices=TARGETS, type=str.lower, default="ecp5-85f", help="default: %(default)s")
    add("--no-route", action="store_true", help="count the resources only, in minutes")
    options.add_settings(parser, preset="realtime")


def target_settings(arguments: argparse.Namespace) -> Settings:
    """The user's settings on top of those that the target needs. Fails early if a tool is missing."""
    tools.versions()
    settings = options.chosen_settings(arguments, TARGETS[arguments.target].changes)
    if settings.as_published:
        raise PrismError("the paper's own method has no hardware")
    return settings


def check_folder(folder: Path, force: bool) -> None:
    if folder.exists() and not folder.is_dir():
        raise PrismError(f"{folder}: is not a folder")
    if folder.exists() and any(folder.iterdir()) and not force:
        raise PrismError(f"{folder}: is not empty; pass --force to build there")


def run(arguments: argparse.Namespace) -> int:
    settings, target, folder = target_settings(arguments), TARGETS[arguments.target], arguments.out
    from prism.evaluate import hardware  # needs the extra
    from prism.hdl.host.video import VideoFormat

    design, clock = _design(arguments, target), _clock(arguments, target)
    masks = _masks(arguments)
    if arguments.temporal and not (masks and design == "core"):
        raise PrismError("--temporal is for the video core's rate, so it needs that design and --mask")
    inputs = [path for path in (arguments.mask, arguments.reference_mask, arguments.settings) if path]
    check_folder(folder, arguments.force)
    check_outputs([folder / "report.json"], inputs, force=True)
    began = time.monotonic()

    def announce(step: str) -> None:
        print(f"{(time.monotonic() - began) / 60:5.1f} min  {step}", flush=True)

    announce(f"elaborating the {DESIGNS[design]}")
    height, width = masks[0].shape if masks else (VideoFormat.height, VideoFormat.width)
    frames = VideoFormat(width, height, arguments.sample_bits) if design == "core" else VideoFormat()
    verilog, top = hardware.verilog(design, target, settings, frames)
    timing = None
    if masks:
        announce("simulating")
        timing = hardware.timing(design, masks, settings, arguments.seed, arguments.temporal)
    (folder / "report.json").unlink(missing_ok=True)
    result = flow.build(
        verilog, top, arguments.target, folder, clock_mhz=clock, seed=arguments.placement_seed,
        route=not arguments.no_route, progress=announce,
    )  # fmt: skip
    announce("done")

    cycles, fmax = timing and timing.cycles_per_frame, result.fmax_mhz
    report = {
        "version": REPORT_VERSION,
        "target": arguments.target,
        "part": result.part,
        "design": design,
        "resources": {name: asdict(usage) for name, usage in result.resources.items()},
        "clock_mhz": clock,
        "fmax_mhz": fmax,
        "temporal": arguments.temporal,
        "cycles_per_frame": cycles,
        "latency_cycles": timing and timing.latency_cycles,
        # A board's rate is its serial link's, not its engine's.
        "fps": fmax * 1e6 / cycles if fmax and cycles and design != "board" else None,
        "bitstream": result.bitstream and result.bitstream.name,
        "placement_seed": arguments.placement_seed,
        "tools": result.tools,
        "settings": asdict(settings),
    }
    with staged(folder / "report.json") as temporary:
        temporary.write_text(json.dumps(report, indent=1) + "\n", encoding="utf-8")
    failures = _failures(result, clock)
    print("", *_summary(report), *failures, f"Wrote {folder / 'report.json'}", sep="\n")
    return 1 if failures else 0


def _design(arguments: argparse.Namespace, target: Target) -> Design:
    return "engine" if arguments.engine_only and target.design == "core" else target.design


def _clock(arguments: argparse.Namespace, target: Target) -> float:
    if arguments.clock is None:
        return target.clock_mhz
    if target.pins:
        raise PrismError(f"the board's oscillator runs at {target.clock_mhz:g} MHz; drop --clock")
    return arguments.clock


def _masks(arguments: argparse.Namespace) -> list[np.ndarray]:
    if arguments.mask is None:
        if arguments.reference_mask:
            raise PrismError("--reference-mask needs --mask")
        return []
    mask = read_mask(arguments.mask)
    other = arguments.reference_mask
    return [mask, read_mask(other, (mask.shape[0], mask.shape[1])) if other else np.zeros_like(mask)]


def _summary(report: dict[str, Any]) -> list[str]:
    lines = [f"The {DESIGNS[report['design']]} on {report['part']}"]
    for name, usage in report["resources"].items():
        share = usage["used"] / usage["available"]
        lines.append(f"  {name:18}{usage['used']:>9,} of {usage['available']:,} ({share:.0%})")
    for name, form, source in (
        ("fmax_mhz", ".1f", "routed"),
        ("cycles_per_frame", ",", "simulated"),
        ("latency_cycles", ",", "simulated"),
        ("fps", ".1f", "routed clock over simulated cycles"),
    ):
        if report[name] is not None:
            lines.append(f"  {name:18}{report[name]:>9{form}} ({source})")
    return lines + [f"  {'bitstream':18}{report['bitstream']}"] * bool(report["bitstream"])


def _failures(result: flow.Result, clock: float) -> list[str]:
    failures = [
        f"FAILED: too many {name}" for name, usage in result.resources.items() if usage.used > usage.available
    ]
    if result.fmax_mhz is not None and result.fmax_mhz < clock:
        failures.append(f"FAILED: timing, at {clock:g} MHz; see {result.critical_path}")
    return failures
