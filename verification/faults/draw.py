"""Brings faults.csv up to date with the source: `python -m verification.faults.draw`.

Nobody picks these faults. Every place that can have a kind of fault gets a hash, and the lowest are taken.
Rows that still apply are kept, whatever became of them. Narrow accumulators are not drawn, since most sums
have spare bits: the table lists each accumulator, cut a bit or two below its worst case.
"""

import ast
import hashlib
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress

from amaranth import Fragment, Value

from . import table
from .seeding import seed
from .table import ROOT, Fault

# How many of each kind: in the circuits, and in the model and the host's packing.
QUOTAS = {
    "off by one": (24, 13),
    "dropped stall": (16, 0),
    "dropped condition": (24, 4),
    "wrong tie": (8, 6),
    "dropped saturation or rounding": (6, 8),
}
FILES = ("hdl/*.py", "hdl/video/*.py", "hdl/host/packing.py", "hdl/host/plan_words.py", "fixed_point/*.py")
NOT_THE_DESIGN = ("hdl/video/top.py", "fixed_point/blocks.py")  # a shell for routing, and LLVM's plumbing
STALLS = re.compile(r"ready|room|wait|free|idle|full|busy|outstanding|settling")
TIES = {ast.Lt: "<=", ast.LtE: "<", ast.Gt: ">=", ast.GtE: ">"}


def changes(node: ast.expr, in_circuit: bool) -> Iterator[tuple[str, str]]:
    """Each kind of fault that this expression can have, and its text then."""

    def text(part: ast.expr) -> str:
        return f"({ast.unparse(part)})"

    match node:
        case ast.Compare(left=left, ops=[op], comparators=[right]) if type(op) in TIES:
            yield "wrong tie", f"{text(left)} {TIES[type(op)]} {text(right)}"
        case ast.Compare(left=left, ops=[ast.Eq() | ast.NotEq() as op], comparators=[right]):
            yield "off by one", f"{text(left)} {'==' if isinstance(op, ast.Eq) else '!='} {text(right)} + 1"
        case ast.BinOp(op=ast.Add() | ast.Sub()):
            yield from (("off by one", f"{text(node)} {sign} 1") for sign in "+-")
        case (
            ast.BinOp(left=one, op=ast.BitAnd() | ast.BitOr(), right=other) | ast.BoolOp(values=[one, other])
        ):
            for kept, dropped in ((one, other), (other, one)):
                if in_circuit and STALLS.search(text(dropped)):
                    yield "dropped stall", text(kept)
                elif not isinstance(dropped, ast.Name | ast.Constant) or in_circuit:
                    yield "dropped condition", text(kept)
        case ast.Call(func=ast.Name("saturate" | "saturate_unsigned" | "min" | "max"), args=[value, _]):
            yield "dropped saturation or rounding", text(value)
        case ast.Call(func=ast.Attribute(ast.Name("np"), "clip" | "minimum" | "maximum"), args=[value, *_]):
            yield "dropped saturation or rounding", text(value)
        case ast.Call(func=ast.Name("round_off"), args=[value, bits]):
            yield "dropped saturation or rounding", f"{text(value)} >> {text(bits)}"


def candidates() -> Iterator[Fault]:
    files = sorted(path.relative_to(ROOT).as_posix() for pattern in FILES for path in ROOT.glob(pattern))
    for file in (file for file in files if file not in NOT_THE_DESIGN):
        for (function, old, nth), node in table.places(table.parse(file)).items():
            fault = Fault(file, function, "", old, "", nth)
            for kind, new in changes(node, fault.in_circuit) if ":=" not in old else ():
                yield fault._replace(kind=kind, new=ast.unparse(ast.parse(new)))


def in_logic(faults: list[Fault]) -> set[Fault]:
    """Those that change the logic of some build, and not the Python that lays it out."""
    found = set()

    def note(number, old, new):
        sound, fault = old(), faults[number - 1]
        is_condition = fault.kind in ("dropped stall", "dropped condition")
        with suppress(TypeError):
            if (
                isinstance(sound, Value)
                and Value.cast(new()) is not None
                and (len(sound) == 1 or not is_condition)
            ):
                found.add(fault)
        return sound

    seed(faults, 0, note)
    from prism.common.settings import BEST, Settings
    from prism.hdl.board import Board
    from prism.hdl.host.video import VideoFormat
    from prism.hdl.video.core import VideoCore

    every_term = BEST.changed(
        spatial_prior=True, regularity=1, neighbourhood=1, relax_lanes=4, window_blocks=64
    )
    with warnings.catch_warnings(action="ignore"):
        for design in (VideoCore(Settings(), VideoFormat()), Board(every_term, 4)):
            Fragment.get(design, None)
    return found


def main() -> None:
    faults = table.read()
    faults = [fault for fault in faults if fault not in table.stale([fault])]
    pool = sorted(candidates(), key=lambda fault: hashlib.sha256(repr(fault[:6]).encode()).digest())
    logic, taken = in_logic(pool), {fault[:6] for fault in faults}
    pool = [fault for fault in pool if fault in logic or not fault.in_circuit]
    for kind, quotas in QUOTAS.items():
        for in_circuit, quota in zip((True, False), quotas, strict=True):
            have = sum((fault.kind, fault.in_circuit) == (kind, in_circuit) for fault in faults)
            more = [each for each in pool if (each.kind, each.in_circuit) == (kind, in_circuit)]
            faults += [fault for fault in more if fault[:6] not in taken][: max(quota - have, 0)]
    table.write(sorted(faults))
    print(
        f"{len(faults)} faults, of {len(pool)} possible; {sum(not each.outcome for each in faults)} are new"
    )


if __name__ == "__main__":
    main()
