"""The warm start and the blend over time in the video core, and what clears their history."""

from functools import partial

import numpy as np
import pytest

import prism
from prism.hdl.host.plan_file import CorePlan
from prism.hdl.host.video import VideoFormat
from prism.hdl.video.core import VideoCore
from prism.sim.runner import simulate
from prism.sim.video_rig import BUFFER, NEVER, Rig, pauses
from prism.sim.video_vectors import drifting_scene, repaired

QUICK = prism.Settings(margin=8, passes=(1, 1), sweeps=1, start_sweeps=2, window_blocks=64, cluster_side=32)
VIDEO = VideoFormat()
SHAPE = (30, 38)
HISTORY = BUFFER + VIDEO.ring_bytes


def temporal_plan(*clusters, shape=SHAPE):
    dead = np.random.default_rng(0).random((2, *shape)) < 0.02
    for band, top, left, height, width in clusters:
        dead[band, top : top + height, left : left + width] = True
    return CorePlan.from_masks(dead, QUICK, temporal=True)


@pytest.fixture(scope="module")
def plan():
    return temporal_plan((0, 12, 14, 9, 11))


def run(bench, *arguments):
    return simulate(partial(VideoCore, QUICK, VIDEO), bench, *arguments)


class Follower:
    """Sends frames, and holds each that leaves unflagged to the model. A flagged one clears the model too."""

    def __init__(self, rig, plan):
        self.rig, self.plan, self.pasts = rig, plan, {}
        self.frames = iter(drifting_scene(plan.shape, VIDEO, 40))

    def send(self):
        frame = next(self.frames)
        self.rig.send(self.rig.lines(frame))
        return frame

    async def receive(self, frame, flagged=False):
        result = await self.rig.receive()
        assert result.flagged == flagged
        if flagged:
            self.pasts.clear()
            return
        expected = repaired(self.plan, frame, pasts=self.pasts)
        np.testing.assert_array_equal(result.pixels, expected)

    async def step(self, flagged=False):
        await self.receive(self.send(), flagged)


async def following(dut, plan, **memory):
    rig = Rig(dut, VIDEO, **memory)
    await rig.reset()
    rig.memory[HISTORY : HISTORY + 32768] = np.random.default_rng(0).bytes(32768)
    await rig.start(plan.to_bytes())
    return rig, Follower(rig, plan)


async def sequence_bench(dut, plan, count):
    rig, follower = await following(dut, plan, stall=0.3)
    rig.sink.set_pause_generator(pauses(0.3, "sink"))
    for frame in [follower.send() for _ in range(count)]:
        await follower.receive(frame)
    assert await rig.errors() <= {"stall"}


def test_a_sequence_equals_the_model_in_both_bands():
    run(sequence_bench, temporal_plan((0, 16, 14, 9, 11), (1, 0, 27, 8, 11)), 9)


def test_a_cluster_with_no_good_tile_around_it_is_not_blended():
    plan = temporal_plan((0, 2, 2, 8, 8), shape=(12, 12))
    assert plan.tasks[0].witnesses.size == 0
    run(sequence_bench, plan, 3)


def test_the_scene_exercises_the_history(plan):
    frames, pasts, halvings = drifting_scene(SHAPE, VIDEO, 9), {}, set()
    for number, frame in enumerate(frames):
        assert (repaired(plan, frame, pasts=pasts) != repaired(plan, frame)).any() == (number > 0)
        (past,) = pasts.values()
        halvings |= set(past.picture.halvings[plan.tasks[0].cluster.hole].tolist()) if number else set()
    assert halvings == {0, 1, 2, 3, 4}


async def clearing_bench(dut, plan):
    rig, follower = await following(dut, plan)
    await follower.step()

    for deadline in (1, 4500, 6000):  # before the history is read, and while the engine works
        await rig.write("deadline", cycles=deadline)
        await follower.step(flagged=True)
        await rig.write("deadline", cycles=NEVER)
        await follower.step()
        assert await rig.errors() == {"deadline"}

    for access, word in (("read", 3), ("read", 150), ("write", 3), ("write", 150)):
        rig.memory.fails = lambda *asked, broken=(access, HISTORY + 8 * word): asked == broken
        await follower.step(flagged=True)
        rig.memory.fails = lambda *asked: False
        await follower.step()
        assert await rig.errors() == {"bus"}

    await rig.write("command", forget=1)
    follower.pasts.clear()
    await follower.step()
    await follower.step()

    await rig.write("control")
    await rig.write("control", enable=1, resume=1)
    await follower.step()
    await rig.start(plan.to_bytes())
    follower.pasts.clear()
    await follower.step()


def test_what_clears_the_history(plan):
    run(clearing_bench, plan)


async def queued_bench(dut, plan):
    rig, follower = await following(dut, plan)
    frames = [follower.send() for _ in range(2)]
    lines = rig.lines(next(follower.frames))
    rig.send([*lines[:-1], lines[-1][:5]])
    frames += [None, *(follower.send() for _ in range(6))]
    for frame in frames:
        await follower.receive(frame, flagged=frame is None)


def test_a_flagged_frame_clears_the_history_for_its_successor_alone_while_the_ring_is_full(plan):
    run(queued_bench, plan)
