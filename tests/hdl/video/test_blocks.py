"""The video core's blocks one at a time, against their models and at the limits that a small frame misses."""

from itertools import product

import numpy as np
import pytest
from amaranth import Module, Signal, signed

import prism
from prism.common.constants import SCALE_STRIDE, TAIL_SHIFT
from prism.common.level import HALF
from prism.common.model import Scale
from prism.fixed_point import normalise
from prism.fixed_point.cheap_fill import cheap_fill
from prism.fixed_point.formats import GAIN_BITS, formats
from prism.hdl.host.video import VideoFormat
from prism.hdl.pipeline import Pipeline
from prism.hdl.video import layouts
from prism.hdl.video.ledger import Ledger
from prism.hdl.video.normalise import Measure, restore, scaled
from prism.hdl.video.small_defects import SmallDefects

SETTINGS, VIDEO = prism.Settings(), VideoFormat(64, 64, 12)
FORMATS, BITS, TOP = formats(SETTINGS), VIDEO.sample_bits, (1 << VIDEO.sample_bits) - 1


@pytest.mark.parametrize("share", [0.1, 0.9])
@pytest.mark.parametrize("least", [0, TOP - 1], ids=["any_counts", "full_scale"])
def test_the_input_filter_equals_the_cheap_fill(clocked, share, least):
    random, (height, width) = np.random.default_rng(0), (9, 12)
    frame, dead = (
        random.integers(least, TOP + 1, (2, height, width)),
        random.random((2, height, width)) < share,
    )
    dead[1, :5, :6] = True
    block, found = SmallDefects(VIDEO), []

    async def send(context):
        for y, x in product(range(height + HALF), range(width + HALF)):
            beat = {"valid": 1, "y": y, "x": x, "in_columns": x < width}
            if y < height and x < width:
                beat |= {"pixel": frame[:, y, x].tolist(), "good": int(~dead[:, y, x] @ [1, 2])}
            context.set(block.i, beat)
            await context.tick()
            if random.random() < 0.2:
                context.set(block.i.valid, 0)
                await context.tick()
        context.set(block.i.valid, 0)
        await context.tick().repeat(SmallDefects.LATENCY)

    async def collect(context):
        async for *_, beat in context.tick().sample(block.o):
            found.extend([list(beat.pixel)] * beat.valid)

    clocked(block, send, collect)
    assert found == np.stack(list(map(cheap_fill, frame, dead)), -1).reshape(-1, 2).tolist()


def window_scale(window):
    """``layouts.scale`` as the model has it."""
    scale = normalise.measure(window, np.ones(window.shape, bool), SETTINGS)
    length = scale.spread.bit_length()
    return scale._asdict() | {"gain": (1 << length + GAIN_BITS - 2) // scale.spread, "zeros": BITS - length}


def windows():
    random = np.random.default_rng(0)
    noise = random.integers(0, TOP + 1, (36, 32))
    speck = 3198 + noise % 3  # its range is a whole number of least spreads
    speck[5, 5] = 0
    return {"noise": noise, "flat": np.full((8, 8), TOP), "speck": speck, "bright": noise | 0xF00}


@pytest.mark.parametrize("name", windows())
def test_a_windows_scale_equals_the_models(clocked, name):
    window, block = windows()[name], Measure(BITS, FORMATS)
    counted = window[::SCALE_STRIDE, ::SCALE_STRIDE].ravel().tolist()
    # Only the extremes of the other samples matter. They fill the cycles between those that count.
    others = [{"valid": 1, "value": int(value)} for value in (window.min(), window.max())] + [{}]

    async def bench(context):
        context.set(block.rank, len(counted) >> TAIL_SHIFT)
        for turn in ({"clear": 1}, {}, {"fine": 1}):
            context.set(block.round, turn)
            for value in [] if "clear" in turn else counted:
                for beat in ({"valid": 1, "counts": 1, "value": value}, *others):
                    context.set(block.i, beat)
                    await context.tick()
            for tally in (1, 0):
                context.set(block.round.tally, tally)
                await context.tick()
            await context.tick().repeat(150)
        assert {field: context.get(block.scale[field]) for field in window_scale(window)} == window_scale(
            window
        )

    clocked(block, bench)


@pytest.mark.parametrize("name", windows())
def test_samples_are_scaled_and_restored_as_in_the_model(clocked, name):
    m, window = Module(), windows()[name]
    scale, sample, value = Signal(layouts.scale(BITS)), Signal(BITS), Signal(signed(SETTINGS.value_bits))
    there, back = scaled(m, sample, scale, FORMATS.value_fraction, FORMATS), Pipeline(m, value=value)
    restore(back, scale, FORMATS)
    results, known = (there.value, back.sample), np.ones(window.shape, bool)
    expected, model_scale = normalise.normalise_target(window, known, SETTINGS)
    places = [window.argmin(), window.argmax(), *range(30)]
    values = [-(1 << 16), (1 << 16) - 1, *np.random.default_rng(0).integers(-400, 400, 30).tolist()]

    async def bench(context):
        context.set(scale, window_scale(window))
        for place, fill in zip(places, values, strict=True):
            context.set(sample, int(window.flat[place]))
            context.set(value, fill)
            await context.tick().repeat(max(there.stage, back.stage))
            restored = normalise.restore(np.array(fill), Scale(*model_scale), SETTINGS)
            assert [context.get(result) for result in results] == [expected.flat[place], restored]

    clocked(m, bench)


@pytest.mark.parametrize("start", [0, 2**31 - 5, 2**32 - 5])
def test_a_deadline_passes_on_time_as_the_cycle_counter_wraps(clocked, start):
    ledger = Ledger(VIDEO)

    async def bench(context):
        context.set(ledger.deadline, 20)
        for cycle in range(30):
            context.set(ledger.now, (start + cycle) % 2**32)
            context.set(ledger.opens, cycle == 0)
            await context.tick()
            assert cycle < 3 or context.get(ledger.hopeless[0]) == (cycle >= 22)

    clocked(ledger, bench)
