"""The blend over time against its model, with witnesses that a real scene would seldom give."""

import numpy as np
import pytest
from amaranth import Module, Signal, signed

import prism
from prism.common.constants import HALVINGS, WITNESSES
from prism.common.model import Picture, Scale
from prism.fixed_point import blend as model
from prism.fixed_point.formats import HISTORY_FRACTION
from prism.hdl.pipeline import Pipeline
from prism.hdl.video import layouts
from prism.hdl.video.blend import Witnesses, blend
from prism.hdl.video.history import KEPT

SETTINGS, BITS, STEP = prism.Settings(), 10, 1 << HISTORY_FRACTION
TOP, SHAPE = (1 << BITS) - 1, (WITNESSES + 12, 16)  # a row for each witness, then the hole
HOLE = np.indices(SHAPE)[0] >= WITNESSES


def changes(name):
    """Of the witnesses since the last frame, in counts."""
    tile, pixel = np.indices((WITNESSES, 16))
    return {
        "none": 0 * tile,
        "noise": np.random.default_rng(0).integers(-6, 7, tile.shape),
        "by_pixel": 3 * (pixel % 2),
        "full_scale": 0 * tile + TOP,
        "full_scale_by_tile": TOP * (-1) ** tile,
        "full_scale_by_pixel": TOP * (-1) ** pixel,
    }[name]


@pytest.mark.parametrize(
    "name", ["none", "noise", "by_pixel", "full_scale", "full_scale_by_tile", "full_scale_by_pixel"]
)
def test_the_blend_equals_its_model(clocked, name):
    random, scale = np.random.default_rng(1), Scale(500, 64, 0, TOP)
    target = np.vstack([np.maximum(changes(name), 0), random.choice([0, 1, 500, TOP], (12, 16))])
    # Powers of two land on the limits of calm, where a tie decides.
    surprises = random.choice([-1, 1], (12, 16)) * 2 ** random.integers(0, 10, (12, 16))
    before = np.clip(STEP * target - np.vstack([STEP * changes(name), surprises]), 0, STEP * TOP)
    guide = random.integers(-100, 100, SHAPE)
    now = Picture(target.astype(np.uint16), guide, np.zeros(SHAPE, int))
    last = Picture(before / STEP, guide + random.integers(-3, 4, SHAPE), random.integers(0, HALVINGS, SHAPE))
    expected = model.blend(now, last, HOLE, tuple(np.indices((WITNESSES, 16))), scale, SETTINGS)

    m, limits = Module(), Signal(layouts.scale(BITS), init=scale._asdict())
    m.submodules.witnesses = witnesses = Witnesses(BITS, SETTINGS)
    shapes = {
        "valid": 1,
        "witness": 1,
        "sample": BITS,
        "guide": signed(SETTINGS.guide_bits),
        "past": KEPT.size,
    }
    ports = {name: Signal(shape) for name, shape in shapes.items()}
    blend(p := Pipeline(m, **ports), witnesses, limits, trusted=1)
    results, found = (p.valid, p.sample, p.kept), []

    async def send(context):
        context.set(witnesses.spread, scale.spread)
        for at in np.ndindex(SHAPE):
            if at == (WITNESSES, 0):
                context.set(ports["valid"], 0)
                await context.tick().until(witnesses.done)
            past = {"target": before[at], "guide": last.guide[at] & 0xFF, "halvings": last.halvings[at]}
            past = KEPT.const({name: int(value) for name, value in past.items()}).as_bits()
            for port, value in zip(
                ports.values(), (1, not HOLE[at], target[at], guide[at], past), strict=True
            ):
                context.set(port, int(value))
            await context.tick()
        context.set(ports["valid"], 0)
        await context.tick().repeat(p.stage + 1)

    async def collect(context):
        async for _, _, valid, sample, kept in context.tick().sample(*results):
            found.extend([[sample, kept.target, kept.guide, kept.halvings]] * valid)

    clocked(m, send, collect)
    wanted = np.rint(expected.target), expected.target * STEP, expected.guide & 0xFF
    assert (
        found == np.stack([*wanted, np.minimum(expected.halvings, HALVINGS - 1)], -1).reshape(-1, 4).tolist()
    )
