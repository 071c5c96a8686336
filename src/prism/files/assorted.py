"""Frames of any mix of sizes and formats, such as a network is trained on."""

from collections.abc import Iterator, Sequence
from math import prod
from pathlib import Path

import numpy as np

from prism.common.errors import PrismError
from prism.files.colour import luminance
from prism.files.sources import files_named, open_stack, split_name
from prism.files.stack import Layout, Stack, size_of

MAX_BYTES = 1 << 30


def open_assorted(names: Sequence[Path], layout: Layout) -> list[Stack]:
    """A stack for each file. A folder of cases stands for its targets."""
    return [open_stack(name, layout) for given in names for name in _files(given)]


def _files(name: Path) -> list[Path]:
    path, array = split_name(name)
    targets = [each for pattern in ("*", "*/*") for each in path.glob(pattern) if _is_intact_band(each)]
    files = sorted(file for each in targets or [path] for file in files_named(each, mixed=True))
    if not files:
        raise PrismError(f"{path}: holds no file in a known format, and no folder named target")
    return [Path(f"{file}:{array}") if array else file for file in files]


def _is_intact_band(path: Path) -> bool:
    """Whether it is a set's folder of targets, or the truth of a single case."""
    return path.name.lower() == "target" if path.is_dir() else path.stem.lower() == "truth"


def spacing(stacks: Sequence[Stack]) -> int:
    """Every so many frames fit in the memory that is set aside for them."""
    return -(-sum(stack.count * prod(stack.shape) * stack.dtype.itemsize for stack in stacks) // MAX_BYTES)


def intact_frames(stacks: Sequence[Stack], least_side: int, every: int = 1) -> Iterator[np.ndarray]:
    for stack in stacks:
        if min(stack.shape) < least_side:
            raise PrismError(f"{stack.path}: is {size_of(stack.shape)}; a side must be {least_side} or more")
        if stack.dtype.kind == "b":
            raise PrismError(f"{stack.path}: holds booleans, so it is a mask and not a frame")
    for index, (path, stored) in enumerate((stack.path, frame) for stack in stacks for frame in stack):
        if index % every == 0:
            if not np.isfinite(frame := np.array(luminance(stored))).all():
                raise PrismError(f"{path}: holds NaN or infinity; repair it first with `prism correct`")
            yield frame
