"""The options that say how to read frames and masks, shared by several commands."""

import argparse
import re

import numpy as np

from prism.common.errors import PrismError
from prism.files.masks import MaskReader
from prism.files.stack import Layout, Stack


def add_layout(parser: argparse.ArgumentParser, bands: bool = True) -> None:
    group = parser.add_argument_group("how frames are stored")
    add = group.add_argument
    if bands:
        add("--interleaved", action="store_true", help="frames alternate between the bands, target first")
    add(
        "--frame-axis",
        type=int,
        choices=range(3),
        help="axis of the frames in a 3-D array (default: 0; MAT: 2)",
    )
    add("--raw-size", type=size, metavar="WIDTHxHEIGHT", help="size of headerless frames, such as 640x512")
    add("--raw-type", type=_dtype, metavar="TYPE", help="such as uint16, float32, or uint16be for big-endian")
    add("--raw-header", type=_bytes, default=0, metavar="BYTES", help="length of the file's header")
    add("--raw-frame-header", type=_bytes, default=0, metavar="BYTES", help="length of each frame's header")


def add_mask_storage(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("how masks are stored").add_argument
    add(
        "--invert-mask", action="store_true", help="read masks that are mostly set as maps of the good pixels"
    )
    add("--axes", choices=("row,column", "x,y"), metavar="row,column|x,y", help="for a list with no header")
    add("--origin", type=int, choices=(0, 1), help="index of the first pixel, for a list that does not say")


def read_masks(reader: MaskReader, arguments: argparse.Namespace) -> tuple[np.ndarray, np.ndarray | None]:
    mask = reader.read(arguments.mask)
    other = reader.read(arguments.reference_mask) if arguments.reference_mask else None
    if arguments.invert_mask and not reader.any_inverted:
        raise PrismError(f"{arguments.mask[0]}: would mark most pixels if inverted; drop --invert-mask")
    return mask, other


def chosen_layout(arguments: argparse.Namespace) -> Layout:
    return Layout(
        arguments.frame_axis,
        arguments.raw_size,
        arguments.raw_type,
        arguments.raw_header,
        arguments.raw_frame_header,
    )


def frames_per_band(stack: Stack, interleaved: bool) -> int:
    if interleaved and stack.count % 2:
        raise PrismError(
            f"{stack.path}: holds an odd number of frames ({stack.count}), so not pairs of bands"
        )
    return stack.count // 2 if interleaved else stack.count


def size(text: str) -> tuple[int, int]:
    if not (sides := re.fullmatch(r"(\d+) ?[xX×] ?(\d+)", text.strip())):
        raise argparse.ArgumentTypeError(f"{text!r} is not WIDTHxHEIGHT, such as 640x512")
    return int(sides[2]), int(sides[1])


def _dtype(text: str) -> np.dtype:
    parts = re.fullmatch(
        r"([<>]?)(u?int(?:8|16|32|64)|float(?:16|32|64)|[ui][1248]|f[248])-?(be|le)?", text.lower()
    )
    if not parts:
        raise argparse.ArgumentTypeError(f"{text!r} is not a type such as uint16, int16be or float32")
    return np.dtype(parts[2]).newbyteorder(">" if parts[1] == ">" or parts[3] == "be" else "<")


def _bytes(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of bytes")
    return int(text)
