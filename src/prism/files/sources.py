"""From a name on the command line to a stack: a file, an array in a file, a folder or a pattern."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from prism.common.errors import PrismError
from prism.files.formats import identify, named_by
from prism.files.stack import Layout, Stack, reading

SELF_DESCRIBED = Layout()


def open_stack(name: Path, layout: Layout = SELF_DESCRIBED, *, skip: Collection[Path] = ()) -> Stack:
    """Check the headers of ``FILE``, ``FILE:ARRAY``, ``FOLDER`` or ``FOLDER/PATTERN``, reading no pixel.

    `skip` lists files, such as masks, that are not frames though they may lie among them.
    """
    path, array = split_name(name)
    if path.is_file():
        return _open_file(path, array, layout)
    skipped = {split_name(file)[0].resolve() for file in skip}
    files = [file for file in files_named(path) if file.resolve() not in skipped]
    return _open_files(path, files, array, layout)


def files_named(path: Path, *, mixed: bool = False) -> list[Path]:
    """A file, a pattern's matches, or a folder's frames, which are of one format unless `mixed`."""
    if path.is_file():
        return [path]
    if path.is_dir():
        return _frame_files(path, mixed)
    if path.exists():
        raise PrismError(f"{path}: is not a regular file or a folder")
    if not (files := [file for file in path.parent.glob(path.name) if _is_visible_file(file)]):
        raise PrismError(f"{path}: no such file or folder")
    return files


def split_name(name: Path) -> tuple[Path, str | None]:
    """The file and the array's name in ``FILE:ARRAY``."""
    file, _, array = str(name).rpartition(":")
    if len(file) > 1 and not Path(name).exists():  # one letter is a Windows drive
        return Path(file), array
    return Path(name), None


def _open_file(path: Path, array: str | None, layout: Layout) -> Stack:
    if path.stat().st_size == 0:
        raise PrismError(f"{path}: is empty")
    kind = identify(path, raw_stated=layout.raw_shape is not None)
    if array is not None and not kind.named_arrays:
        raise PrismError(f"{path}: a {kind.name} file has no named arrays, so it has no {array!r}")
    module = kind.module
    with reading(path, f"cannot be read as {kind.name}"):
        stack = module.read(path, layout, array) if kind.named_arrays else module.read(path, layout)
    return replace(stack, format=kind.name, files=stack.files or (path,))


def _is_visible_file(path: Path) -> bool:
    return path.is_file() and not path.name.startswith(".")


def _frame_files(folder: Path, mixed: bool) -> list[Path]:
    files = [file for file in folder.iterdir() if _is_visible_file(file) and named_by(file)]
    described = {file.stem for file in files if file.suffix.lower() == ".hdr"}
    # An ENVI pair counts once, under its header, whatever its data file is called.
    files = [
        file
        for file in files
        if file.suffix.lower() == ".hdr" or described.isdisjoint((file.name, file.stem))
    ]
    if not mixed and len({named_by(file) for file in files}) > 1:
        suffixes = sorted({file.suffix for file in files})
        raise PrismError(
            f"{folder}: mixes {', '.join(suffixes)} files; choose some, as in '{folder}/*{suffixes[0]}'"
        )
    return files


def _open_files(path: Path, files: Sequence[Path], array: str | None, layout: Layout) -> Stack:
    from natsort import natsorted, ns

    if not files:
        raise PrismError(
            f"{path}: holds no file in a known format; for others give a pattern, as in '{path}/*'"
        )
    parts = tuple(_open_file(file, array, layout) for file in natsorted(files, alg=ns.PATH | ns.IGNORECASE))
    first = parts[0]
    for part in parts:
        if part.describe() != first.describe():
            raise PrismError(f"{part.path}: is {part.describe()}, but {first.path} is {first.describe()}")
    return Stack(
        path,
        sum(part.count for part in parts),
        first.shape,
        first.dtype,
        lambda: chain.from_iterable(parts),
        files=tuple(file for part in parts for file in part.files),
        parts=parts,
    )
