"""Turn a detector's masks into a plan for the video core, and predict its frame rate.

The core reads the file from memory as it is. `prism correct --plan` gives what the core will.
"""

import argparse
from pathlib import Path

import numpy as np

from prism.cli import file_options, options
from prism.common.errors import PrismError
from prism.common.plan import Plan, make_plan
from prism.common.settings import Settings
from prism.files.masks import LIST_SUFFIXES, MaskReader
from prism.files.output import check_outputs, staged
from prism.hdl.host import cycles
from prism.hdl.host.packing import check_fits
from prism.hdl.host.plan_file import CorePlan
from prism.hdl.host.video import WORD_BYTES, check_settings, check_size

LISTED = 20  # clusters


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--mask", type=Path, action="append", required=True, help="nonzero where defective; may be repeated")
    second = parser.add_mutually_exclusive_group().add_argument
    second(
        "--reference-mask", type=Path, action="append", default=[], metavar="MASK", help="the other band's"
    )
    second("--one-band", action="store_true", help="there is no other band to guide the repair")
    add(
        "--size",
        type=file_options.size,
        metavar="WIDTHxHEIGHT",
        help="of the frames, if no mask is a picture",
    )
    add("-o", "--out", type=Path, required=True, metavar="FILE")
    add("--temporal", action="store_true", help="have the core keep a history: a steadier fill, and faster")
    add("--force", action="store_true", help="replace an existing plan")
    options.add_clock(parser, "for the frame rate")
    file_options.add_mask_storage(parser)
    options.add_settings(parser, preset="realtime")


def run(arguments: argparse.Namespace) -> None:
    settings = options.chosen_settings(arguments)
    check_settings(settings, arguments.temporal)
    reader = MaskReader(arguments.size, arguments.axes, arguments.origin, arguments.invert_mask)
    names = [*arguments.mask, *arguments.reference_mask]
    if reader.shape is None:
        first = next((name for name in names if name.suffix.lower() not in LIST_SUFFIXES), None)
        if first is None:
            raise PrismError(f"{names[0]}: a list does not state the size of the frames; pass --size")
        reader.shape = reader.read([first]).shape
    mask, other = file_options.read_masks(reader, arguments)
    check_outputs(
        [arguments.out], [*reader.files, *filter(None, [arguments.settings])], force=arguments.force
    )
    if arguments.out.is_dir():
        raise PrismError(f"{arguments.out}: is a folder; name a file for the plan")

    bands = [(mask, arguments.mask[0])]
    if not arguments.one_band:
        bands.append(
            (np.zeros_like(mask), names[0]) if other is None else (other, arguments.reference_mask[0])
        )
    plans = tuple(_band(*band, settings) for band in bands)
    plan = CorePlan(plans, settings, arguments.seed, temporal=arguments.temporal)
    content = plan.to_bytes()
    with staged(arguments.out) as temporary:
        temporary.write_bytes(content)
    height, width = plan.shape
    print(f"{arguments.out}: {width}×{height}, {len(content):,} bytes, key 0x{plan.key:04X}")
    print(*_forecast(plan, arguments.clock), sep="\n")


def _band(mask: np.ndarray, name: Path, settings: Settings) -> Plan:
    try:
        check_size(mask.shape)
        plan = make_plan(mask, settings)
        for cluster in plan.clusters:
            check_fits(cluster, settings)
    except PrismError as error:
        raise PrismError(f"{name}: {error}") from error
    return plan


def _forecast(plan: CorePlan, clock_mhz: float) -> list[str]:
    estimate = cycles.estimate(plan)
    lines = [
        f"  {name}: {len(band.small):,} pixels for the filter, {len(band.clusters):,} clusters"
        for name, band in zip(("target", "reference"), plan.plans, strict=False)
    ]
    for engine, task in sorted(zip(estimate.engine, plan.tasks, strict=True), key=lambda each: -each[0])[
        :LISTED
    ]:
        top, left, height, width = task.cluster.box
        guide = (
            ""
            if task.alive is not None or len(plan.plans) == 1
            else ", too little of the other band to guide it"
        )
        band = ("target", "reference")[task.band]
        lines.append(
            f"    {width}×{height} at row {top}, column {left} of the {band}: {engine:,} engine cycles{guide}"
        )
    if len(plan.tasks) > LISTED:
        lines.append(f"    and {len(plan.tasks) - LISTED:,} smaller clusters")
    rate = clock_mhz * 1e6 / estimate.period
    traffic = (estimate.words_read + estimate.words_written) * WORD_BYTES * rate / 1e6
    return [
        *lines,
        f"Predicted: {estimate.period:,} cycles a frame, set by {estimate.limit}.",
        f"At {clock_mhz:g} MHz: {rate:.1f} frames a second, with {traffic:,.0f} MB/s of memory traffic.",
    ]
