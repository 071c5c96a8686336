"""Repair the defective pixels of a frame, a stack or a folder of frames.

Frames and masks may be PNG, PGM, TIFF, FITS, ENVI, NPY, NPZ, MAT, HDF5 or raw, and a mask may be a list of
pixels. FILE:NAME picks one array of several. The output's suffix chooses its format.
"""

import argparse
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, repeat
from pathlib import Path

import numpy as np

import prism
from prism.cli import file_options, model_options, options
from prism.cli.streaming import progress_bar, together
from prism.common.errors import PrismError
from prism.common.settings import HARDWARE_ENGINES
from prism.common.threads import ordered_map, thread_count
from prism.engines import model_of
from prism.files.calibrations import read_calibration
from prism.files.colour import grey, luminance
from prism.files.destinations import Destination, Shares, as_floats, destination_for, write_together
from prism.files.masks import MaskReader
from prism.files.output import check_outputs, staged_files
from prism.files.plans import read_plan
from prism.files.sources import open_stack
from prism.files.stack import Stack, size_of
from prism.fixed_point.formats import is_counts
from prism.hdl.host.plan_file import CorePlan

PIXELS_IN_FLIGHT = 1 << 23  # frames larger than half of this are repaired one at a time

Bands = tuple[np.ndarray, ...]


class _Unchosen(str):
    """The default preset, as opposed to the same one typed."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("target", type=Path, metavar="TARGET", help="a frame, a stack, a folder or a quoted pattern")
    defects = parser.add_mutually_exclusive_group(required=True).add_argument
    defects("--mask", type=Path, action="append", default=[], help="nonzero where defective; may be repeated")
    defects("--plan", type=Path, metavar="FILE", help="from `prism plan`: give what the video core would")
    add("--calibration", type=Path, metavar="FILE", help="gain and offset from `prism detect`, applied first")
    add("-o", "--out", type=Path, required=True, help="a file, or a folder if it has no suffix")
    add(
        "--explain", type=Path, metavar="DIR", help="draw the first frame's planes, edges, labels and matches"
    )
    add("--temporal", action="store_true", help="the frames are a video: steady the fill, and follow motion")
    add("--confidence", type=Path, metavar="FILE", help="write the expected error of each pixel, as floats")
    add("--force", action="store_true", help="replace existing outputs (never inputs)")

    add = parser.add_argument_group("the other band").add_argument
    add("--reference", type=Path, metavar="REF", help="the frames that guide the repair")
    add("--reference-mask", type=Path, action="append", default=[], metavar="MASK", help="may be repeated")
    add("--reference-calibration", type=Path, metavar="FILE", help="its gain and offset")
    add("--reference-out", type=Path, metavar="OUT", help="repair the reference too, and write it here")
    add("--reference-confidence", type=Path, metavar="FILE", help="and its expected error here")

    model_options.add_model(parser)
    file_options.add_mask_storage(parser)
    file_options.add_layout(parser)
    options.add_settings(parser)
    parser.set_defaults(preset=_Unchosen(parser.get_default("preset")))
    options.add_engine(parser)
    parser.add_argument("--waves", type=Path, metavar="DIR", help="folder for the rtl engine's waveforms")
    parser.add_argument("--port", help="the board engine's serial port, such as /dev/ttyUSB1 or COM4")


@dataclass(frozen=True)
class Job:
    """Everything that the command line names, checked against each other."""

    target: Stack
    reference: Stack | None
    count: int
    masks: tuple[np.ndarray, np.ndarray | None]
    calibrations: list[Callable[[np.ndarray], np.ndarray] | None]
    outputs: dict[str, tuple[Path, Destination]]  # by option


def run(arguments: argparse.Namespace) -> None:
    _check_options(arguments)
    model_options.check_model(arguments)
    if arguments.engine == "board" and isinstance(arguments.preset, _Unchosen):
        arguments.preset = "realtime"  # as `prism synth` builds it
    plan = read_plan(arguments.plan) if arguments.plan else None
    settings = plan.settings if plan else options.chosen_settings(arguments)
    job = _open(arguments, plan)
    temporal = plan.temporal if plan else arguments.temporal

    with progress_bar(total=job.count, unit="frame" if job.count > 1 else "step") as bar:

        def advance(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        learned = model_options.learned_corrector(arguments, job.masks, advance if job.count == 1 else None)
        corrector = learned or prism.Corrector(
            job.masks[0],
            reference_mask=job.masks[1],
            preset=settings if arguments.settings or plan else arguments.preset,
            engine=arguments.engine,
            seed=plan.seed if plan else arguments.seed,
            temporal=temporal,
            progress=advance if job.count == 1 else None,
            waves=arguments.waves,
            port=arguments.port,
        )

        def repair(numbered: tuple[int, Bands]) -> Shares:
            number, frames = numbered
            try:
                return _shares(corrector, frames, job, arguments.interleaved)
            except PrismError as error:
                raise PrismError(f"{job.target.path}: frame {number}: {error}") from error

        def repaired() -> Generator[Shares]:
            threads = 1 if temporal or arguments.engine in HARDWARE_ENGINES else _threads(job)
            numbered = together(range(1, job.count + 1), _bands(job, arguments))
            for shares in ordered_map(repair, numbered, threads):
                bar.update(job.count > 1)
                yield shares

        with closing(repaired()) as frames:
            write_together(list(job.outputs.values()), frames)

    cycles = f", {corrector.cycles:,} simulated cycles for the last" if corrector.cycles else ""
    paths = filter(None, [arguments.out, arguments.out if arguments.interleaved else arguments.reference_out])
    for path, mask in zip(paths, job.masks, strict=False):
        pixels = 0 if mask is None else np.count_nonzero(mask)
        print(
            f"{path}: {pixels:,} masked pixels repaired in {job.count:,} frame{'s' * (job.count > 1)}{cycles}"
        )
    for path in filter(None, [arguments.confidence, arguments.reference_confidence]):
        print(f"{path}: the expected error of each pixel")
    if arguments.explain:
        _explain(job, arguments, corrector)


def _shares(corrector: prism.Corrector, frames: Bands, job: Job, interleaved: bool) -> Shares:
    both = interleaved or "reference_out" in job.outputs
    errors: Bands = ()
    if job.outputs.keys() & {"confidence", "reference_confidence"}:
        estimates = corrector.pair_with_confidence(*frames) if both else [corrector.with_confidence(*frames)]
        frames, errors = zip(*estimates, strict=True)
    else:
        frames = corrector.pair(*frames) if both else (corrector(*frames),)
    first = 2 if interleaved else 1
    shares = {
        "out": frames[:first],
        "reference_out": frames[1:],
        "confidence": errors[:first],
        "reference_confidence": errors[1:],
    }
    return [list(shares[option]) for option in job.outputs]


def _pictures(folder: Path | None) -> list[Path]:
    if folder is None:
        return []
    from prism.evaluate.explain import picture_names  # Matplotlib is slow to import

    if folder.exists() and not folder.is_dir():
        raise PrismError(f"{folder}: is not a folder")
    return [folder / f"{name}.png" for name in picture_names()]


def _explain(job: Job, arguments: argparse.Namespace, corrector: prism.Corrector) -> None:
    from prism.evaluate.explain import explain

    frames, count = next(_bands(job, arguments)), 0
    with staged_files(arguments.explain, arguments.explain) as staging:
        for name, figure in explain(
            frames, job.masks, corrector.settings, model_of(corrector.engine), corrector.seed
        ):
            figure.savefig(staging / f"{name}.png")
            count += 1
    print(f"{arguments.explain}: {count} pictures" + ("" if count else ", as the mask has no large cluster"))


def _check_options(arguments: argparse.Namespace) -> None:
    if arguments.interleaved and (arguments.reference or arguments.reference_out):
        raise PrismError(
            "--interleaved reads and writes both bands as one stack; drop --reference and its output"
        )
    for name in ("reference_mask", "reference_calibration", "reference_out"):
        if getattr(arguments, name) and not (arguments.reference or arguments.interleaved):
            raise PrismError(f"--{name.replace('_', '-')} needs --reference or --interleaved")
    if arguments.reference_confidence and not arguments.reference_out:
        raise PrismError("--reference-confidence needs --reference-out")
    if (arguments.engine == "board") != bool(arguments.port):
        raise PrismError("--engine board and --port go together")
    if arguments.waves and arguments.engine != "rtl":
        raise PrismError("--waves needs --engine rtl")
    if arguments.plan:
        chosen = not isinstance(arguments.preset, _Unchosen) and arguments.preset != "realtime"
        if (
            chosen
            or arguments.settings
            or arguments.seed
            or arguments.reference_mask
            or arguments.invert_mask
        ):
            raise PrismError("--plan carries its own masks, settings and seed; drop the options for them")
        if arguments.engine == "golden":
            raise PrismError("--plan gives the core's integers, so it needs an engine other than golden")


def _planned(
    arguments: argparse.Namespace, plan: CorePlan, target: Stack, reference: Stack | None
) -> tuple[np.ndarray, np.ndarray | None]:
    """The plan's masks, if the frames are such as the core would get."""
    if plan.shape != target.shape:
        raise PrismError(
            f"{arguments.plan}: is for {size_of(plan.shape)}, but {target.path} is {size_of(target.shape)}"
        )
    if arguments.temporal and not plan.temporal:
        raise PrismError(f"{arguments.plan}: corrects each frame alone; plan again with --temporal")
    two_bands = len(plan.plans) == 2
    if two_bands != bool(reference or arguments.interleaved):
        advice = "two bands; pass --reference or --interleaved" if two_bands else "one band; drop the other"
        raise PrismError(f"{arguments.plan}: is for {advice}")
    for stack in filter(None, (target, reference)):
        if not is_counts(stack.dtype):
            raise PrismError(f"{stack.path}: holds {stack.dtype}, and the core takes counts of up to 16 bits")
    return plan.dead[0], plan.dead[1] if two_bands else None


def _open(arguments: argparse.Namespace, plan: CorePlan | None) -> Job:
    layout = file_options.chosen_layout(arguments)
    calibration_files = [arguments.calibration, arguments.reference_calibration]
    others = [*filter(None, (*calibration_files, arguments.settings, arguments.plan, arguments.weights))]
    not_frames = [*arguments.mask, *arguments.reference_mask, *others]
    target = open_stack(arguments.target, layout, skip=not_frames)
    reference = open_stack(arguments.reference, layout, skip=not_frames) if arguments.reference else None
    count = file_options.frames_per_band(target, arguments.interleaved)
    if reference and reference.shape != target.shape:
        raise PrismError(
            f"{reference.path}: is {size_of(reference.shape)}, but {target.path} is {size_of(target.shape)}"
        )
    if reference and reference.count != count:
        raise PrismError(f"{reference.path}: holds {reference.count} frames, but {target.path} holds {count}")

    reader = MaskReader(target.shape, arguments.axes, arguments.origin, arguments.invert_mask, layout)
    masks = (
        _planned(arguments, plan, target, reference) if plan else file_options.read_masks(reader, arguments)
    )
    calibrations = [read_calibration(path, target.shape) if path else None for path in calibration_files]

    stacks = [target, reference] if reference else [target]
    outputs = {}
    for prefix, stack in zip(("", "reference_"), stacks, strict=False):
        for option, like in ((f"{prefix}out", stack), (f"{prefix}confidence", as_floats(stack))):
            if path := getattr(arguments, option):
                outputs[option] = path, destination_for(path, like)
    check_outputs(
        chain(*(destination.files for _, destination in outputs.values()), _pictures(arguments.explain)),
        chain(*(stack.files for stack in stacks), reader.files, others),
        force=arguments.force,
    )
    return Job(target, reference, count, masks, calibrations, outputs)


def _threads(job: Job) -> int:
    rows, columns = job.target.shape
    return max(min(thread_count(), job.count, PIXELS_IN_FLIGHT // (rows * columns)), 1)


def _bands(job: Job, arguments: argparse.Namespace) -> Iterator[Bands]:
    """Each frame's bands, calibrated as they are read, so that no raw frame stays in memory."""
    targets = map(grey, job.target, repeat(job.target.path))
    stacks = [targets]
    if arguments.interleaved:
        stacks.append(targets)
    elif job.reference is not None and arguments.reference_out:
        stacks.append(map(grey, job.reference, repeat(job.reference.path)))
    elif job.reference is not None:
        stacks.append(map(luminance, job.reference))
    pairs = zip(stacks, job.calibrations, strict=False)
    return together(*(map(each, stack) if each else stack for stack, each in pairs))
