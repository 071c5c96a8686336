"""Enlarge a frame, a stack or a folder of frames, two or four times.

It reads what `prism correct` does, and counts stay counts of the same type. With --mask, defects are repaired
first, so that they are not enlarged. The output's suffix chooses its format.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, repeat
from pathlib import Path

import numpy as np

import prism
from prism import enlargers
from prism.cli import file_options
from prism.cli.streaming import progress_bar
from prism.common.errors import PrismError
from prism.common.limits import MAX_PIXELS
from prism.files.colour import grey, luminance
from prism.files.destinations import destination_for
from prism.files.masks import MaskReader
from prism.files.output import check_outputs, staged_files
from prism.files.sources import open_stack
from prism.files.stack import Stack, size_of

MAX_OUTPUT_PIXELS = 4 * MAX_PIXELS
BAR = "{l_bar}{bar}| {n:.1f}/{total} frames [{elapsed}<{remaining}]"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("frames", type=Path, metavar="IN", help="a frame, a stack, a folder or a quoted pattern")
    add("-o", "--out", type=Path, required=True, help="a file, or a folder if it has no suffix")
    add("--scale", type=int, choices=enlargers.DEFAULTS, help="default: 2, or that of --weights")
    defaults = ", ".join(f"{method} at ×{scale}" for scale, method in enlargers.DEFAULTS.items())
    methods = f"{', '.join(enlargers.METHODS)} (default: {defaults})"
    add("--method", type=str.lower, choices=enlargers.METHODS, metavar="M", help=methods)
    add("--weights", type=Path, metavar="FILE", help="from `prism train`, in place of the shipped ones")
    add("--force", action="store_true", help="replace existing outputs (never inputs)")

    add = parser.add_argument_group("repairing first, as `prism correct` does by default").add_argument
    add("--mask", type=Path, action="append", default=[], help="nonzero where defective; may be repeated")
    add("--reference", type=Path, metavar="REF", help="the other band, which guides the repair")
    add("--reference-mask", type=Path, action="append", default=[], metavar="MASK", help="may be repeated")
    file_options.add_mask_storage(parser)
    file_options.add_layout(parser)


def run(arguments: argparse.Namespace) -> None:
    _check_options(arguments)
    layout = file_options.chosen_layout(arguments)
    not_frames = [*arguments.mask, *arguments.reference_mask]
    stack = open_stack(arguments.frames, layout, skip=not_frames)
    reference = open_stack(arguments.reference, layout, skip=not_frames) if arguments.reference else None
    _check_stacks(stack, reference, arguments.interleaved)
    reader = MaskReader(stack.shape, arguments.axes, arguments.origin, arguments.invert_mask, layout)
    masks = file_options.read_masks(reader, arguments) if arguments.mask else None

    method, scale, enlarge = enlargers.choose(arguments.method, arguments.scale, arguments.weights)
    enlarged = _enlarged(stack, scale)
    destination = destination_for(arguments.out, enlarged)
    inputs = chain(stack.files, reference.files if reference else (), reader.files, [arguments.weights])
    check_outputs(destination.files, filter(None, inputs), force=arguments.force)

    frames = _intact(stack, reference, masks, arguments.interleaved)
    with (
        progress_bar(total=stack.count, bar_format=BAR) as bar,
        staged_files(destination.folder, arguments.out) as staging,
    ):

        def advance(share: float) -> None:
            bar.update(min(share, stack.count - bar.n))

        destination.write(staging, (enlarge(frame, advance) for frame in frames))
    repaired = f", after repairing {np.count_nonzero(masks[0]):,} masked pixels" if masks else ""
    count = f"{stack.count:,} frame{'s' * (stack.count > 1)}"
    print(f"{arguments.out}: {count} enlarged to {enlarged.describe()} by {method}{repaired}")


def _check_options(arguments: argparse.Namespace) -> None:
    for name in ("reference", "reference_mask", "invert_mask"):
        if getattr(arguments, name) and not arguments.mask:
            raise PrismError(f"--{name.replace('_', '-')} is for the repair, so it needs --mask")
    if arguments.reference and arguments.interleaved:
        raise PrismError("--interleaved reads both bands from one stack; drop --reference")
    if arguments.reference_mask and not (arguments.reference or arguments.interleaved):
        raise PrismError("--reference-mask needs --reference or --interleaved")


def _check_stacks(stack: Stack, reference: Stack | None, interleaved: bool) -> None:
    if stack.dtype.kind == "b":
        raise PrismError(f"{stack.path}: holds booleans, so it is a mask and not a frame")
    file_options.frames_per_band(stack, interleaved)
    if reference and (reference.count, reference.shape) != (stack.count, stack.shape):
        raise PrismError(
            f"{reference.path}: holds {reference.count} of {size_of(reference.shape)}, "
            f"but {stack.path} holds {stack.count} of {size_of(stack.shape)}"
        )


def _enlarged(stack: Stack, scale: int) -> Stack:
    """What the output takes after. Headers describe the old pixel grid, so none is carried over."""
    shape = scale * stack.shape[0], scale * stack.shape[1]
    parts = tuple(_enlarged(part, scale) for part in stack.parts)
    return replace(stack, shape=shape, parts=parts, rewrite=None, max_pixels=MAX_OUTPUT_PIXELS)


def _intact(
    stack: Stack,
    reference: Stack | None,
    masks: tuple[np.ndarray, np.ndarray | None] | None,
    interleaved: bool,
) -> Iterator[np.ndarray]:
    """The frames with their defects repaired, among which NaN and infinity count even with no mask."""
    frames = map(grey, stack, repeat(stack.path))
    guides = frames if interleaved else map(luminance, reference) if reference else repeat(None)
    corrector = None
    for number, (frame, guide) in enumerate(zip(frames, guides, strict=False), 1):
        bands = (frame, guide) if interleaved and guide is not None else (frame,)
        if masks or not all(np.isfinite(band).all() for band in bands):
            try:
                corrector = corrector or prism.Corrector(*masks or [np.zeros(stack.shape, bool)])
                bands = corrector.pair(*bands) if interleaved else (corrector(frame, guide),)
            except PrismError as error:
                raise PrismError(f"{stack.path}: frame {number}: {error}") from error
        yield from bands
