"""Blocks of pixels as vectors inside a kernel, as the hardware's banks yield a whole patch in a cycle.

A block is 8×8 pixels. It takes ``+ - * << >>``, ``abs``, ``min`` and ``max``, with another block or with a
number on its right. Unlike numba's scalars, its lanes keep their plane's signed type, and wrap. LLVM maps
them to whatever vector registers the processor has.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

ROW = 8
LANES = ROW * ROW
_INDEX = ir.IntType(32)

intrinsic: Any = extending.intrinsic  # its type stubs count the typing context among the arguments


class Block(types.Type):
    def __init__(self, lane: types.Integer) -> None:
        self.lane = lane
        super().__init__(f"Block({lane})")


def _vector(lane: Any, count: int = LANES) -> ir.VectorType:
    return ir.VectorType(ir.IntType(lane.bitwidth), count)


register_model(Block)(lambda manager, kind: models.PrimitiveModel(manager, kind, _vector(kind.lane)))


@intrinsic(prefer_literal=True)
def block(_: Any, plane: Any, top: Any, left: Any, rows: Any) -> Any:
    """``plane[top : top + rows, left : left + 8]``, unchecked, and zeros below it. ``rows`` is a constant."""
    if (plane.layout, plane.ndim) != ("C", 2):
        return None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array, row = context.make_array(plane)(context, builder, values[0]), _vector(plane.dtype, ROW)
        parts = [row(None)] * ROW
        first = cgutils.get_item_pointer(context, builder, plane, array, values[1:3])
        for down in range(rows.literal_value):
            parts[down] = builder.load(builder.bitcast(first, row.as_pointer()), align=1)
            first = builder.gep(first, [builder.extract_value(array.shape, 1)])
        while len(parts) > 1:
            one, other, *parts = parts
            parts.append(_shuffle(builder, one, other, range(2 * one.type.count)))
        return parts[0]

    return Block(plane.dtype)(plane, types.intp, types.intp, rows), generate


@intrinsic
def store(_: Any, square: Any, lanes: Any) -> Any:
    """Writes a block over an 8×8 array of its own type."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        first = context.make_array(square)(context, builder, values[0]).data
        builder.store(values[1], builder.bitcast(first, values[1].type.as_pointer()), align=1)

    return (types.none(square, lanes), generate) if square == lanes.lane[:, ::1] else None


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    """The sum of a block, in 32 bits. Any four of its lanes must add up without wrapping."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        folded, wide = values[0], _vector(types.int32, LANES // 4)
        for half in (LANES // 2, LANES // 4):
            folded = builder.add(*(_shuffle(builder, folded, folded, range(n, n + half)) for n in (0, half)))
        kind, name = ir.FunctionType(wide.element, [wide]), f"llvm.vector.reduce.add.v{wide.count}i32"
        add = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(add, [builder.sext(folded, wide)])

    return types.int32(lanes), generate


def _shuffle(builder: Any, first: Any, second: Any, order: Sequence[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INDEX, len(order))(list(order)))


def _lanewise(function: Callable[..., Any], instruction: Callable[[Any, Any, Any], Any]) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            ours, theirs = values
            if right != left:
                first = builder.insert_element(
                    ours, context.cast(builder, theirs, right, left.lane), _INDEX(0)
                )
                theirs = _shuffle(builder, first, first, [0] * LANES)
            return instruction(builder, ours, theirs)

        return left(left, right), generate

    @overload(function, strict=False, jit_options={"forceinline": True})
    def _(left: Any, right: Any) -> Any:
        fits = isinstance(left, Block) and (right == left or isinstance(right, types.Integer))
        return (lambda left, right: apply(left, right)) if fits else None


_lanewise(operator.add, ir.IRBuilder.add)
_lanewise(operator.sub, ir.IRBuilder.sub)
_lanewise(operator.mul, ir.IRBuilder.mul)
_lanewise(operator.lshift, ir.IRBuilder.shl)
_lanewise(operator.rshift, ir.IRBuilder.ashr)
_lanewise(min, lambda builder, a, b: builder.select(builder.icmp_signed("<", a, b), a, b))
_lanewise(max, lambda builder, a, b: builder.select(builder.icmp_signed(">", a, b), a, b))


@overload(abs, strict=False, jit_options={"forceinline": True})
def _abs(lanes: Any) -> Any:
    return (lambda lanes: max(lanes, lanes * -1)) if isinstance(lanes, Block) else None
