"""The soak. Each episode sends a few frames back to back with one kind of fault, then one with none.

Whatever happens, every frame must leave. One that is not flagged must equal the model, one that is flagged
must pass off no estimate as good, and only a frame that the fault can have touched may be flagged.
Every other plan is temporal, and there a flagged frame must also clear the history.
"""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from prism.common.level import TILE
from prism.common.sequence import Pasts
from prism.common.settings import Settings
from prism.hdl.host import plan_words
from prism.hdl.host.cycles import estimate
from prism.hdl.host.plan_file import CorePlan, read_header
from prism.hdl.host.registers import FAULTS, REGISTERS, Access
from prism.hdl.host.video import BURST, PAGE_BITS, SLOTS, WORD_BYTES
from prism.sim.video_vectors import repaired

from . import cameras
from .bench import NEVER, Bench, Frame, Traffic

PATIENCE = 150  # times a frame's predicted cycles, which the worst traffic stretches about thirty times


@dataclass
class Tally:
    frames: Counter[str] = field(default_factory=Counter)
    corners: Counter[str] = field(default_factory=Counter)


class Episode:
    """Each method in ``KINDS`` plays one, and gives the errors that the core must then show."""

    def __init__(self, bench: Bench, random: np.random.Generator, plan: CorePlan, tally: Tally) -> None:
        self.bench, self.random, self.plan, self.tally = bench, random, plan, tally
        self.content, self.cost = plan.to_bytes(), estimate(plan)
        self.scene = str(random.choice(cameras.SCENES))
        self.frames = cameras.footage(random, self.scene, plan, bench.video, random.integers(1, 4))
        self.traffic, self.flags = _traffic(random), list[bool]()
        self.may_keep_history, self.kept = False, None

    def play(self, kind: str) -> None:
        bench = self.bench
        self.start()
        bench.set_traffic(self.traffic)
        expected = getattr(self, kind)()
        self.send_whole(self.frames[:1])
        self.expect(self.frames[0], flagged=False)
        assert bench.is_quiet(100), "more pixels leave than came"

        counts = [bench.read(name)["count"] - before for name, before in self.counters.items()]
        assert counts == [len(self.flags), len(self.flags), sum(self.flags)], (
            f"the counters moved by {counts}"
        )
        assert bench.read("status") == {"busy": 0, "engine": 0, "flagged": 0}
        watched = self.random.integers(1 << len(FAULTS))
        bench.write("error_irq", mask=watched)
        bench.wait(4)
        raised, errors = bench.irq(), bench.errors()
        assert errors - {"stall"} == expected - {"stall"} and errors >= expected, f"the errors are {errors}"
        assert raised == bool(watched & REGISTERS["errors"].encode(**dict.fromkeys(errors, 1))), (
            "irq is wrong"
        )
        self.tally.corners.update({f"error: {name}": int(name in errors) for name in FAULTS})

    def one_frame(self) -> None:
        self.start()
        self.send_whole(self.frames[:1])
        self.expect(self.frames[0], flagged=False)

    def start(self) -> None:
        pages = 1 << 32 - PAGE_BITS
        low, high = self.random.integers(pages // 2 - (1 << 14), size=2) + np.array([0, pages // 2])
        self.bench.start(self.plan, *self.random.permutation([low, high]).tolist())
        self.pasts: Pasts = {}
        names = ("frames_in", "frames_out", "frames_flagged")
        self.counters = {name: self.bench.read(name)["count"] for name in names}

    def send_whole(self, frames: np.ndarray) -> None:
        for frame in frames:
            self.bench.send(self.bench.lines(frame))

    def expect(self, sent: np.ndarray, flagged: bool | None = None) -> Frame:
        frame = self.bench.receive(PATIENCE * self.cost.period)
        assert flagged in (None, frame.flagged), f"frame {len(self.flags)}: the flag is {frame.flagged}"
        if frame.flagged:
            assert frame.estimates[np.array(self.plan.dead)].all(), "a dead pixel passes as good"
            np.testing.assert_array_equal(frame.pixels[~frame.estimates], sent[~frame.estimates])
            if self.may_keep_history:
                repaired(self.plan, sent, pasts=self.pasts)
            self.pasts, self.kept = {}, self.pasts if self.may_keep_history else None
        else:
            expected, kept, self.kept = repaired(self.plan, sent, pasts=self.pasts), self.kept, None
            if kept and not np.array_equal(frame.pixels, expected):
                expected, self.pasts = repaired(self.plan, sent, pasts=kept), kept
                self.tally.corners["history: kept after an error in the output's own read"] += 1
            np.testing.assert_array_equal(frame.pixels, expected)
            np.testing.assert_array_equal(frame.estimates, self.plan.dead)
        self.flags.append(frame.flagged)
        self.tally.frames["of a temporal plan"] += self.plan.temporal
        self.tally.frames["flagged" if frame.flagged else "exact"] += 1
        return frame

    def clean(self) -> set[str]:
        self.send_whole(self.frames)
        for frame in self.frames:
            self.expect(frame, flagged=False)
        return set()

    def forget(self) -> set[str]:
        self.clean()
        self.bench.write("command", forget=1)
        self.pasts = {}
        return self.clean()

    def resume(self) -> set[str]:
        self.clean()
        self.bench.write("control")
        self.bench.write("control", enable=1, resume=1)
        return set()

    def _among_whole_frames(self, lines: list[list[int]], flagged: bool) -> Frame:
        """The first frame, as these lines, with whole ones on either side."""
        first, others = self.frames[0], self.frames[::-1]
        self.send_whole(others[1:])
        self.bench.send(lines)
        self.send_whole(others[:1])
        for frame in others[1:]:
            self.expect(frame, flagged=False)
        result = self.expect(first, flagged)
        self.expect(others[0], flagged=False)
        return result

    def _index(self, count: int) -> int:
        """The first and the last are as likely as all the rest."""
        return int(
            self.random.choice([0, count - 1, self.random.integers(count), self.random.integers(count)])
        )

    def short_line(self) -> set[str]:
        lines = self.bench.lines(self.frames[0])
        line = lines[self._index(len(lines))]
        del line[1 + self._index(len(line) - 1) :]
        self._among_whole_frames(lines, flagged=True)
        return {"early_eol"}

    def long_line(self) -> set[str]:
        lines = self.bench.lines(self.frames[0])
        lines[self._index(len(lines))] += [1] * (1 + self._index(100))
        self._among_whole_frames(lines, flagged=True)
        return {"late_eol"}

    def short_frame(self) -> set[str]:
        lines = self.bench.lines(self.frames[0])
        rows = 1 + self._index(len(lines) - 1)
        frame = self._among_whole_frames(lines[:rows], flagged=True)
        assert not frame.pixels[:, rows + 1 :].any(), "a missing line is not zero"
        return {"early_sof"}

    def long_frame(self) -> set[str]:
        lines = self.bench.lines(self.frames[0])
        self._among_whole_frames(lines + lines[: 1 + self._index(len(lines))], flagged=False)
        return {"late_sof"}

    def dead_source(self) -> set[str]:
        lines = self.bench.lines(self.frames[0])
        self.bench.send(lines[: 1 + self._index(len(lines) - 1)])
        while self.bench.unsent():
            self.bench.wait(100)
        self.bench.wait(100 + self._index(2000))
        self.bench.write("command", close=1)
        self.expect(self.frames[0], flagged=True)
        return {"early_sof"}

    def deadline(self) -> set[str]:
        self.bench.write("deadline", cycles=self.random.integers(1, 2 * self.cost.period))
        return self._hurry(self.frames)

    def overload(self) -> set[str]:
        self.bench.write("deadline", cycles=0)
        return self._hurry(np.resize(self.frames, (SLOTS + 1, *self.frames.shape[1:])))

    def _hurry(self, frames: np.ndarray) -> set[str]:
        """Clusters are finished in order, each whole or not at all, and the rest keep the cheap fill."""
        self.send_whole(frames)
        tasks = self.plan.tasks
        for sent in frames:
            pasts = self.pasts.copy()
            if (frame := self.expect(sent)).flagged:
                choices = (
                    repaired(self.plan, sent, tasks[:count], pasts.copy()) for count in range(len(tasks))
                )
                matches = [np.array_equal(frame.pixels, choice) for choice in choices]
                assert any(matches), "a late frame is neither finished nor cheaply filled"
                self.tally.corners["deadline: some clusters finished"] += not matches[0]
                np.testing.assert_array_equal(frame.estimates, self.plan.dead)
        self.bench.write("deadline", cycles=NEVER)
        return {"deadline"} if any(self.flags) else set()

    def read_error(self) -> set[str]:
        """If it hits the output's read, the fill was sound, and the next frame may already follow it."""
        self.may_keep_history = True
        return self._bus_error(read=self.random.integers(1, len(self.frames) * self.cost.words_read))

    def write_error(self) -> set[str]:
        height, width = self.plan.shape
        bursts = height * -(-width // (2 * BURST))
        for task in self.plan.tasks:
            bursts += task.cluster.hole.sum() // TILE + task.history_words // plan_words.BURST
        return self._bus_error(write=1 + self._index(len(self.frames) * bursts))

    def _bus_error(self, **countdown: int) -> set[str]:
        self.bench.fail(**countdown)
        self.send_whole(self.frames)
        for frame in self.frames:
            self.expect(frame)
        happened = not self.bench.fail()
        assert sum(self.flags) <= happened, "one bus error flags more than one frame"
        return {"bus"} if happened else set()

    def damaged_plan(self) -> set[str]:
        words = read_header(self.content)["words"] - plan_words.READ_AHEAD
        damaged = bytearray(self.content)
        damaged[WORD_BYTES * plan_words.POINTER + self.random.integers(WORD_BYTES * words)] ^= (
            1 << self._index(8)
        )
        self.bench.load(bytes(damaged))
        self.send_whole(self.frames)
        for frame in self.frames:
            self.expect(frame)
        self.bench.load(self.content)
        return {"plan"} if any(self.flags) else set()

    def write_while_busy(self) -> set[str]:
        self.send_whole(self.frames)
        self.bench.wait(self._index(self.cost.period))
        name = self.random.choice([name for name, each in REGISTERS.items() if each.access is Access.LOCKED])
        assert not self.bench.write(name), "a locked register takes a write"
        for frame in self.frames:
            self.expect(frame, flagged=False)
        return {"locked"}

    def blocked_output(self) -> set[str]:
        frames = np.resize(self.frames, (SLOTS + 2, *self.frames.shape[1:]))
        self.bench.set_traffic(self.traffic._replace(sink=100))
        self.send_whole(frames)
        self.bench.wait(len(frames) * self.cost.period)
        self.bench.set_traffic(self.traffic)
        for frame in frames:
            self.expect(frame, flagged=False)
        return set()

    def _until_the_engine_works(self) -> None:
        """By then one frame is in memory, so the next writes are its fill and its history."""
        self.send_whole(self.frames[:1])
        for _ in range(PATIENCE * self.cost.period // 100):
            self.bench.wait(100)
            if self.bench.read("status")["engine"]:
                return
        raise AssertionError("the engine never starts")

    def _blocked(self, channel: str) -> set[str]:
        self._until_the_engine_works()
        self.bench.set_traffic(Traffic()._replace(**{channel: 100}))
        self.bench.wait(self.cost.period)
        self.bench.set_traffic(Traffic(**{channel: 90}))
        self.expect(self.frames[0], flagged=False)
        return set()

    def blocked_fill(self) -> set[str]:
        return self._blocked("w")

    def unanswered_fill(self) -> set[str]:
        return self._blocked("b")

    def fill_error(self) -> set[str]:
        self._until_the_engine_works()
        self.bench.fail(write=self.random.integers(1, 10))
        self.expect(self.frames[0], flagged=True)
        return {"bus"}

    def output_error(self) -> set[str]:
        self.may_keep_history = True
        self.bench.set_traffic(Traffic(sink=100))
        self.send_whole(self.frames[:1])
        self.bench.wait(2 * self.cost.period)
        self.bench.fail(read=self.random.integers(1, 100))
        self.bench.set_traffic(self.traffic)
        self.expect(self.frames[0], flagged=True)
        return {"bus"}

    def reset(self) -> set[str]:
        """The one fault that may lose a frame. The sink is blocked so that the frame is sure to be inside."""
        lines = self.bench.lines(self.frames[0])
        self.bench.set_traffic(self.traffic._replace(source=0, sink=100, spell=1))
        self.bench.wait(4)
        self.bench.send(lines)
        self.bench.wait(self.random.integers(20, 2 * self.cost.period))
        self.bench.reset()
        self.tally.frames["dropped by a reset"] += 1
        self.start()
        self.bench.set_traffic(self.traffic)
        self.bench.send(lines[1 + self._index(len(lines) - 1) :], starts=False)  # the detector carried on
        return {"reset"}

    def wrong_size(self) -> set[str]:
        """Frames that start while the core is disabled, or its size is out of range, pass by unread."""
        bench, video = self.bench, self.bench.video
        width, height = self.random.permutation(
            [(7, 8), (8, 7), (video.width + 1, 8), (8, video.height + 1)]
        )[0]
        bench.write("control")
        bench.wait(8)
        for enable in (0, 1):
            bench.write("size", width=width, height=height)
            bench.write("control", enable=enable)
            self.send_whole(self.frames[:1])
            while bench.unsent():
                bench.wait(100)
            bench.wait(20)
        self.start()
        return {"size"}


DIRECTED = ("blocked_fill", "unanswered_fill", "fill_error", "output_error")
# Their number is odd, so that each meets both kinds of plan.
KINDS = (
    "clean", *DIRECTED, "short_line", "long_line", "short_frame", "long_frame", "dead_source", "deadline",
    "deadline", "overload", "read_error", "read_error", "write_error", "write_error", "damaged_plan",
    "damaged_plan", "write_while_busy", "blocked_output", "reset", "wrong_size", "forget", "resume",
)  # fmt: skip


def _traffic(random: np.random.Generator) -> Traffic:
    pauses = random.choice([0, 30, 60, 85], 7, p=[0.5, 0.3, 0.13, 0.07]) * (random.random() < 0.85)
    return Traffic(*pauses.tolist(), int(random.choice([0, 30, 30, 200])), int(random.choice([1, 1, 8, 100])))


def soak(bench: Bench, settings: Settings, frames: int, seed: int = 0) -> Tally:
    """Plays episodes until so many frames have left the core."""
    tally, number = Tally(corners=Counter({"deadline: some clusters finished": 0})), 0
    while tally.frames["exact"] + tally.frames["flagged"] < frames:
        random, kind = np.random.default_rng([seed, number]), KINDS[number % len(KINDS)]
        episode = Episode(
            bench, random, cameras.detector(random, settings, number % 2 == 1, kind in DIRECTED), tally
        )
        try:
            episode.play(kind)
        except AssertionError as error:
            error.add_note(f"in episode {number}, {kind}: {episode.scene}, {bench.shape}, {episode.traffic}")
            raise
        tally.corners.update({name: int(present) for name, present in cameras.corners(episode.plan)})
        has_cluster = bool(episode.plan.tasks)
        tally.corners.update(
            {f"scene: {name}": has_cluster * (name == episode.scene) for name in cameras.SCENES}
        )
        mode = "with a temporal cluster" if episode.plan.temporal else "with a cluster"
        tally.corners.update({f"{mode}: {name}": has_cluster * (name == kind) for name in KINDS})
        number += 1
    counts = bench.counts()
    tally.frames["cycles"] = counts.pop("cycles")
    tally.corners.update({f"bus: {name}": count for name, count in counts.items()})
    return tally
