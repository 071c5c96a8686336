"""The blend over time. Equals ``fixed_point.blend.blend``, at a pixel a cycle and with no multiplier."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Shape, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from prism.common import constants as method
from prism.common.level import TILE
from prism.common.settings import Settings
from prism.fixed_point.blend import ONE_COUNT, WITNESS_BITS, limits
from prism.fixed_point.formats import HISTORY_FRACTION
from prism.hdl.arithmetic import round_off
from prism.hdl.layouts import assign
from prism.hdl.pipeline import Pipeline
from prism.hdl.video.history import KEPT

_TILE_BITS = (TILE * TILE - 1).bit_length()


class Witnesses(wiring.Component):
    """Hears the witnesses' pixels after a ``clear``, and is ``done`` when its verdict holds still.

    A hole pixel earns a halving for each of ``most`` and ``most_in_guide`` that its changes stay under.
    """

    def __init__(self, bits: int, settings: Settings) -> None:
        self._limits, guide_bits = limits(settings), settings.guide_bits
        pixel = data.StructLayout({"valid": 1, "change": signed(bits + 1), "guide_change": guide_bits})
        super().__init__({
            "clear": In(1),
            "spread": In(bits),
            "i": In(pixel),
            "done": Out(1),
            "drift": Out(signed(bits + HISTORY_FRACTION + 1)),
            "most": Out(signed(bits + HISTORY_FRACTION + 5)).array(method.HALVINGS),
            "most_in_guide": Out(guide_bits + 3).array(method.HALVINGS),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m, i, heard = Module(), self.i, Signal(WITNESS_BITS, reset_less=True)
        m.d.sync += heard.eq(Mux(self.clear, 0, heard + i.valid))
        p = Pipeline(m)
        p.step(
            valid=i.valid,
            change=i.change,
            guide_change=i.guide_change,
            first=heard == 0,
            first_tile=heard[_TILE_BITS:] == 0,
            starts_tile=heard[:_TILE_BITS] == 0,
            ends_tile=heard[:_TILE_BITS].all(),
            last=heard.all(),
        )
        total, guide_total = (
            self._sum(m, p.valid, each, WITNESS_BITS) for each in (p.change, p.guide_change)
        )
        tile, valid, change = Signal(signed(len(i.change) + _TILE_BITS), reset_less=True), p.valid, p.change
        starts_tile = p.starts_tile
        with m.If(valid):
            m.d.sync += tile.eq(Mux(starts_tile, 0, tile) + change)
        between_pixels = self._variation(p.fork(), valid, p.first, change, WITNESS_BITS)
        p.wait(1)
        between_tiles = self._variation(
            p, p.valid & p.ends_tile, p.first_tile, tile, WITNESS_BITS - _TILE_BITS
        )

        # The sums hold still from here, so only `valid` needs to keep step.
        shift = WITNESS_BITS - HISTORY_FRACTION
        p.step(excess=between_tiles - between_pixels.shift_right((TILE - 1).bit_length()))
        p.step(
            unrest=Mux(p.excess < 0, 0, p.excess.as_unsigned()[shift:]),
            noise=between_pixels[shift:] + ONE_COUNT,
        )
        p.step(
            allowance=p.noise - _times(p.unrest, method.UNREST_WEIGHT),
            guide_allowance=_times(guide_total, method.GUIDE_NOISE)[WITNESS_BITS:],
        )
        m.d.sync += self.drift.eq(round_off(total, shift))
        for (most, steps), in_target, in_guide in zip(
            self._limits, self.most, self.most_in_guide, strict=True
        ):
            m.d.sync += [
                in_target.eq(_times(self.spread, most) + p.allowance),
                in_guide.eq(steps + p.guide_allowance),
            ]
        m.d.sync += self.done.eq(~self.clear & (self.done | p.valid & p.last))
        return m

    def _sum(self, m: Module, valid: Value, term: Value, count_bits: int) -> Signal:
        shape = term.shape()
        total = Signal(Shape(shape.width + count_bits, shape.signed), reset_less=True)
        with m.If(self.clear):
            m.d.sync += total.eq(0)
        with m.Elif(valid):
            m.d.sync += total.eq(total + term)
        return total

    def _variation(self, p: Pipeline, valid: Value, first: Value, term: Value, count_bits: int) -> Signal:
        """The sum of the distances between successive terms. The pipeline moves on until it is whole."""
        (before,) = p.hold(valid, before=term)
        p.step(counts=valid & ~first, change_since=term - before)
        p.step(distance=abs(p.change_since)[: len(term)])
        total = self._sum(p.m, p.counts, p.distance, count_bits)
        p.wait(1)
        return total


def blend(p: Pipeline, witnesses: Witnesses, scale: Any, trusted: Value) -> None:
    """From ``p.sample``, ``p.guide`` and ``p.past`` to the blended ``p.sample``, and ``p.kept``."""
    m, bits, guide_bits = p.m, len(p.sample), len(p.guide)
    past = KEPT(p.past)
    p.take(old_guide=past.guide[:guide_bits].as_signed(), old_halvings=past.halvings)
    p.step(
        change=_fine(p.sample) - past.target[: bits + HISTORY_FRACTION], guide_change=p.guide - p.old_guide
    )
    p.step(surprise=p.change - witnesses.drift, guide_change=abs(p.guide_change)[:guide_bits])
    m.d.comb += assign(
        witnesses.i,
        valid=p.valid & p.witness,
        change=p.change[HISTORY_FRACTION:],
        guide_change=p.guide_change,
    )
    p.step(size=abs(p.surprise), base=_fine(p.sample) - p.surprise)
    p.step(
        calm=[p.size < most for most in reversed(witnesses.most)],
        guide_calm=[p.guide_change < most for most in reversed(witnesses.most_in_guide)],
        blends=trusted & ~p.witness,
    )
    settled = [1, *(p.old_halvings >= k for k in range(1, method.HALVINGS))]
    earned = [p.blends & p.calm[k] & p.guide_calm[k] & settled[k] for k in range(method.HALVINGS)]
    p.step(halvings=sum(earned[1:], earned[0])[: method.HALVINGS.bit_length()])
    is_calm = p.halvings == method.HALVINGS
    p.step(
        doubled=Cat(0, p.surprise).as_signed() >> p.halvings,
        guide=Mux(is_calm, p.old_guide, p.guide),
        halvings=Mux(
            is_calm, method.HALVINGS - 1, p.halvings
        ),  # one more is all that the next frame may earn
    )
    p.step(target=p.base + p.doubled.shift_right(1) + p.doubled[0])
    lowest, highest = _fine(scale.lowest), _fine(scale.highest)
    p.step(under=p.target < lowest, over=p.target > highest)
    p.step(target=Mux(p.under, lowest, Mux(p.over, highest, p.target[: len(lowest)])))
    # To the nearest count, and to the even one of two.
    whole, half, rest = (
        p.target[HISTORY_FRACTION:],
        p.target[HISTORY_FRACTION - 1],
        p.target[: HISTORY_FRACTION - 1],
    )
    p.step(sample=(whole + (half & (rest.any() | whole[0])))[:bits])
    kept = Signal(KEPT)
    m.d.comb += assign(kept, target=p.target, guide=p.guide, halvings=p.halvings)
    p.take(kept=kept)


def _fine(counts: Value) -> Value:
    return Cat(Const(0, HISTORY_FRACTION), counts)


def _times(value: Value, factor: int) -> Value:
    """By shifts and sums, so that synthesis spends no DSP slice on it."""
    first, *others = (value.shift_left(bit) for bit in range(factor.bit_length()) if factor >> bit & 1)
    return sum(others, first)
