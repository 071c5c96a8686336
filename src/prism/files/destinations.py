"""Where the frames of a stack will go, and in what format."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import islice, repeat
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from prism.common.errors import PrismError
from prism.files.formats import FORMATS, Format, named_by
from prism.files.output import staged_files
from prism.files.stack import Frames, Stack

Shares = list[list[np.ndarray]]  # of one frame of the input: the planes for each output


@dataclass(frozen=True)
class Piece:
    """One file of an output, and the stack that it takes after."""

    name: str
    format: Format
    like: Stack

    @property
    def names(self) -> list[str]:
        if self.format.name == "ENVI":
            return [path.name for path in self.format.module.files_of(Path(self.name))]
        return [self.name]


@dataclass(frozen=True)
class Destination:
    """An output that is known to be able to hold its frames."""

    folder: Path
    pieces: Sequence[Piece]

    @property
    def files(self) -> list[Path]:
        return [self.folder / name for piece in self.pieces for name in piece.names]

    def write(self, staging: Path, frames: Frames) -> None:
        """Write the files into `staging`, with the input's metadata where they have its format."""
        for piece in self.pieces:
            share = islice(frames, piece.like.count)
            if piece.like.rewrite and piece.like.format == piece.format.name:
                piece.like.rewrite(staging / piece.name, share)
            else:
                piece.format.module.create(staging / piece.name, share, piece.like)


def destination_for(path: Path, like: Stack) -> Destination:
    """A file in the format that its suffix names, or else a folder."""
    kind = None if path.is_dir() else _format_of(path, like)
    if kind:
        return Destination(path.parent, [_piece(path, kind, like)])
    if not (like.parts or (like.format and (path.is_dir() or not path.suffix))):
        raise PrismError(f"{path}: its suffix names no known format; try .png, .tif, .fits, .npy or .h5")
    if path.is_file():
        raise PrismError(f"{path}: is a file, so it cannot be the folder for the frames")
    if like.parts and path.is_dir() and path.samefile(like.parts[0].path.parent):
        raise PrismError(f"{path}: is also an input; choose another name for the output")
    if like.parts or like.count == 1:
        return Destination(path, [_namesake(path, part) for part in like.parts or [like]])
    frame, digits = replace(like, count=1, rewrite=None), len(str(like.count - 1))
    names = (f"{index:0{digits}}.tif" for index in range(like.count))
    return Destination(path, [Piece(name, FORMATS["TIFF"], frame) for name in names])


def as_floats(like: Stack) -> Stack:
    """What a map of floats for each of a stack's frames takes after. In a folder they are TIFF files."""
    return replace(
        like,
        path=like.path.parent / f"{like.path.stem}.tif",
        dtype=np.result_type(like.dtype, np.float32),
        format="TIFF",
        rewrite=None,
        parts=tuple(map(as_floats, like.parts)),
    )


def write_together(outputs: Sequence[tuple[Path, Destination]], frames: Iterator[Shares]) -> None:
    """Write every output, and only then give any of them its name. The shares are emptied as they go."""
    with ExitStack() as stack:
        staging = [stack.enter_context(staged_files(each.folder, path)) for path, each in outputs]
        # A writer draws all its frames in one go, so those of the other outputs wait on disk for their turn.
        waiting = [stack.enter_context(TemporaryFile(dir=folder)) for folder in staging[1:]]

        def first() -> Frames:
            for shares in frames:
                for file, share in zip(waiting, shares[1:], strict=True):
                    while share:
                        np.save(file, share.pop(0))
                while shares[0]:
                    yield shares[0].pop(0)

        outputs[0][1].write(staging[0], first())
        for (_, destination), folder, file in zip(outputs[1:], staging[1:], waiting, strict=True):
            file.seek(0)
            destination.write(folder, map(np.load, repeat(file)))


def _format_of(path: Path, like: Stack) -> Format | None:
    named = named_by(path)
    # Flat files go by any suffix, so the input's suffix means the input's format.
    flat = like.format in ("ENVI", "raw") and path.suffix.lower() == like.path.suffix.lower()
    return FORMATS[like.format] if flat else named


def _namesake(folder: Path, part: Stack) -> Piece:
    path = folder / part.path.name
    if part.format == "JPEG":
        return _piece(path.with_suffix(".png"), FORMATS["PNG"], part)
    return _piece(path, FORMATS[part.format], part)


def _piece(path: Path, kind: Format, like: Stack) -> Piece:
    if not kind.dtypes:
        raise PrismError(f"{path}: {kind.name} would change the good pixels too; write .png or .tif")
    if like.dtype.name not in kind.dtypes.split() and like.format != kind.name:
        raise PrismError(f"{path}: {kind.name} cannot hold {like.dtype} values; write .tif or .npy")
    if kind.one_frame and like.count > 1:
        raise PrismError(
            f"{path}: {kind.name} holds one frame, not {like.count}; write .tif or name a folder"
        )
    return Piece(path.name, kind, like)
