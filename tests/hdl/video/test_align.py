from itertools import product

import numpy as np

import prism
from prism.common.frame import shifted
from prism.fixed_point.align import align
from prism.hdl.host.video import OVERSCAN, REACH
from prism.hdl.video.align import Align

SETTINGS = prism.Settings()


def test_one_window_after_another_gives_the_models_shift(clocked):
    """The bands are unrelated noise, so the best shift wins narrowly and every gradient counts."""
    block, random = Align(SETTINGS), np.random.default_rng(0)

    async def bench(context):
        for _ in range(6):
            shape = (2, random.integers(6, 11), 8)
            known = random.random(shape) < 0.9
            value, guide = bands = random.integers(-30, 31, shape, np.int32) * known
            planes = np.pad([bands, known], ((0, 0), (0, 0), (0, OVERSCAN), (0, OVERSCAN)))
            planes[:, 1] = [shifted(plane, (REACH, REACH)) for plane in planes[:, 1]]
            context.set(block.clear, 1)
            await context.tick().repeat(8)
            context.set(block.clear, 0)
            places = list(product(*map(range, planes.shape[2:])))
            for y, x in places:
                samples = [{"value": word, "known": flag} for word, flag in planes[..., y, x].T.tolist()]
                context.set(
                    block.i, {"valid": 1, "last": (y, x) == places[-1], "y": y, "x": x, "bands": samples}
                )
                await context.tick()
            context.set(block.i.valid, 0)
            await context.tick().until(block.done)
            found = context.get(block.shift.down) - REACH, context.get(block.shift.right) - REACH
            assert found == align(value << SETTINGS.fraction_bits, known[0], guide, known[1], SETTINGS)

    clocked(block, bench)
