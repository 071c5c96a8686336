"""Repair a 140×128 cluster in a generated dual-band scene with every engine, and draw the result.

An animation beside the picture shows a video of it: damaged, frame by frame, and temporal.
The exit status is 1 if the simulated hardware differs from the fixed-point model in any pixel.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from tqdm import tqdm

import prism
from prism import sim
from prism.cli import options
from prism.common import extras
from prism.evaluate import rivals
from prism.evaluate.animation import still_then_pan, write_animation
from prism.evaluate.cases import Case
from prism.evaluate.methods import BIHARMONIC
from prism.evaluate.picture import draw_repair, is_demo_picture
from prism.evaluate.scene import dual_band_scene
from prism.evaluate.scores import around, score
from prism.evaluate.tables import number
from prism.files.output import check_outputs, staged

ENGINES = {"golden": "floating point", "fixed": "fixed point", "rtl": "simulated Verilog"}
ROW = "{:27}{:>9}{:>8}{:>8}{:>8}{:>10}"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--out", type=Path, default=Path("demo.png"), help="default: %(default)s")
    parser.add_argument("--force", action="store_true", help="replace a file that the demo did not draw")
    options.add_settings(parser)


def run(arguments: argparse.Namespace) -> int:
    out, settings = arguments.out, options.chosen_settings(arguments)
    if out.suffix.lower() != ".png":
        raise prism.PrismError(f"{out}: the picture is a PNG, so its name must end in .png")
    for path in (out, out.with_suffix(".gif")):
        check_outputs([path], force=arguments.force or is_demo_picture(path))
    engines, omission = list(ENGINES), ""
    if settings.as_published:
        engines, omission = ["golden"], "The paper's own method runs in floating point only."
    elif not sim.available():
        engines, omission = (
            ["golden", "fixed"],
            f"To run the simulated hardware too: {extras.install_command('sim')}",
        )
    case = dual_band_scene(arguments.seed)
    correctors = [
        prism.Corrector(case.mask, preset=settings, engine=name, seed=arguments.seed) for name in engines
    ]

    rows, columns = case.mask[around(case.mask)].shape
    cluster = f"a {columns}×{rows} cluster of {case.mask.sum():,} dead pixels"
    print(f"A generated 640×512 street in two bands, with {cluster}. Preset: {arguments.preset}.\n")
    print(ROW.format("", "PSNR, dB", "SSIM", "CC", "Detail", "Time, s"))
    _run_row(BIHARMONIC, case, partial(rivals.biharmonic, case.damaged, case.mask, case.reference))
    fills = {}
    for name, corrector in zip(engines, correctors, strict=True):
        repair = partial(corrector, case.damaged, case.reference)
        fills[name] = _run_row(f"{name} ({ENGINES[name]})", case, repair, warm=name != "rtl")

    shown = fills[engines[-1]]
    psnr, ssim, *_ = score(case.truth, shown, case.mask)
    caption = f"Preset {arguments.preset}, {ENGINES[engines[-1]]}: PSNR {psnr:.2f} dB, SSIM {ssim:.3f}."
    differing = np.argwhere(shown != fills.get("fixed", shown))
    if omission:
        print(f"\n{omission}")
    else:
        verdict = (
            f"Cycles: {correctors[-1].cycles:,}. Pixels where rtl differs from fixed: {len(differing):,}."
        )
        if len(differing):
            verdict += " The first is at row {}, column {}.".format(*differing[0])
        print(f"\n{verdict}")
        caption += f" {verdict}"
    with staged(out) as temporary:
        draw_repair(temporary, case, shown, f"PRISM repairs {cluster}", caption)
    print(f"Wrote {out}")
    _animate(out.with_suffix(".gif"), case, settings, arguments.seed)
    return 1 if len(differing) else 0


def _animate(path: Path, case: Case, settings: prism.Settings, seed: int) -> None:
    frames = list(still_then_pan(case, seed))
    correctors = [
        prism.Corrector(frames[0].mask, preset=settings, seed=seed, temporal=temporal)
        for temporal in (False, True)
    ]
    repairs = [
        [corrector(frame.damaged, frame.reference) for corrector in correctors]
        for frame in tqdm(frames, "animating", unit="frame", leave=False, disable=None)
    ]
    alone, temporal = (score(frames[-1].truth, fill, frames[-1].mask).psnr for fill in repairs[-1])
    with staged(path) as temporary:
        write_animation(temporary, zip(frames, repairs, strict=True))
    print(f"Wrote {path}: after a pan, {alone:.2f} dB frame by frame and {temporal:.2f} dB as a sequence")


def _run_row(label: str, case: Case, repair: Callable[[], np.ndarray], warm: bool = True) -> np.ndarray:
    """Repair the scene and print its row. ``warm`` runs it twice, so that compiling is not timed."""
    with tqdm(bar_format=f"{label}: running; a first run also compiles", leave=False, disable=None):
        if warm:
            repair()
        start = time.perf_counter()
        fill = repair()
        seconds = time.perf_counter() - start
    scores = score(case.truth, fill, case.mask)
    print(ROW.format(label, *map(number, scores, scores._fields), f"{seconds:.2f}"), flush=True)
    return fill
