"""bench.sv as an object. The simulator stands still between calls, and runs with no Python during them."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import jinja2
import numpy as np
from amaranth import Shape
from amaranth.lib.wiring import In

from prism.hdl.host.plan_file import CorePlan, read_header
from prism.hdl.host.plan_words import READ_AHEAD
from prism.hdl.host.records import unpack, width
from prism.hdl.host.registers import REGISTERS
from prism.hdl.host.video import OUTPUT_USER, PAGE_BITS, WORD_BYTES, VideoFormat
from prism.hdl.video.core import VideoCore
from prism.sim.video_vectors import from_data, to_data

NEVER = 0xFFFF_FFFF  # as a deadline


class Traffic(NamedTuple):
    """Per cent of the time for which each channel pauses."""

    source: int = 0
    sink: int = 0
    ar: int = 0
    r: int = 0
    aw: int = 0
    w: int = 0
    b: int = 0
    latency: int = 30  # cycles at most
    spell: int = 1  # cycles that a pause lasts, on average


class Frame(NamedTuple):
    pixels: np.ndarray  # by band, row and column
    estimates: np.ndarray
    flagged: bool


def bench_verilog(video: VideoFormat) -> str:
    members = VideoCore.members(video)
    ports = [(name, Shape.cast(member.shape).width, member.flow == In) for name, member in members.items()]
    template = jinja2.Template(Path(__file__).with_suffix(".sv").read_text(), keep_trailing_newline=True)
    return template.render(video=video, ports=ports)


@contextmanager
def running(executable: Path, video: VideoFormat, seed: int = 0, *options: str) -> Iterator["Bench"]:
    command, pipe = [executable, f"+verilator+seed+{seed + 1}", *options], subprocess.PIPE
    with (
        TemporaryDirectory() as folder,
        subprocess.Popen(command, cwd=folder, stdin=pipe, stdout=pipe, text=True) as simulator,
    ):
        try:
            bench = Bench(simulator, video)
            bench.reset()
            yield bench
        except BaseException:
            simulator.kill()
            with suppress(BrokenPipeError):
                simulator.stdin.close()
            raise
        simulator.communicate()


class Bench:
    def __init__(self, simulator: subprocess.Popen, video: VideoFormat) -> None:
        self._simulator, self.video = simulator, video
        self.shape, self._plan_at = (0, 0), 0

    def reset(self) -> None:
        """Of the core and the memory's port. What the source has not sent is dropped."""
        self._tell("reset")

    def wait(self, cycles: int) -> None:
        self._tell("wait", cycles)

    def write(self, name: str, **fields: int) -> bool:
        """Whether the core accepted it."""
        return self._ask("write", REGISTERS[name].offset, REGISTERS[name].encode(**fields)) == [0]

    def read(self, name: str) -> dict[str, int]:
        return REGISTERS[name].decode(*self._ask("read", REGISTERS[name].offset))

    def irq(self) -> bool:
        return self._ask("irq") == [1]

    def errors(self) -> set[str]:
        """The sticky errors, which are then cleared."""
        errors = self.read("errors")
        self.write("errors", **errors)
        return {name for name, is_set in errors.items() if is_set}

    def start(self, plan: CorePlan, plan_page: int = 3, buffer_page: int = 0x1005) -> None:
        """Loads a plan and enables the core, which must be idle. It may touch no other memory."""
        content, history = plan.to_bytes(), sum(task.history_words for task in plan.tasks)
        header = read_header(content)
        self.shape = header["height"], header["width"]
        self._plan_at, buffer_at = ((page << PAGE_BITS) // WORD_BYTES for page in (plan_page, buffer_page))
        self.write("control")
        self.set_traffic(Traffic())
        self.wait(500)  # a read ahead of the last frame may still be waiting for the memory
        self._tell("plan", self._plan_at, self._plan_at + len(content) // WORD_BYTES)
        ring_end = buffer_at + self.video.ring_bytes // WORD_BYTES
        self._tell("buffer", buffer_at, ring_end + (history and history + 2 * READ_AHEAD))
        self.load(content)
        accepted = [
            self.write("size", width=header["width"], height=header["height"]),
            self.write("plan_key", key=header["key"]),
            self.write("plan_address", page=plan_page),
            self.write("buffer_address", page=buffer_page),
            self.write("deadline", cycles=NEVER),
            self.write("control", enable=1),
        ]
        assert all(accepted), "an idle core refuses a write"

    def load(self, plan: bytes) -> None:
        words = np.frombuffer(plan, "<u8")
        self._tell("load", self._plan_at, len(words), *words.tolist())

    def set_traffic(self, traffic: Traffic) -> None:
        for index, command in enumerate(("video", "reading", "writing", "answering", "spell")):
            self._tell(command, *traffic[2 * index : 2 * index + 2])

    def fail(self, read: int = 0, write: int = 0) -> bool:
        """Fails the word read, or the burst written, so many from now. Says if the last is still to come."""
        return any(self._ask("fail", read, write))

    def lines(self, frame: np.ndarray) -> list[list[int]]:
        return to_data(frame, self.video).tolist()

    def send(self, lines: list[list[int]], starts: bool = True) -> None:
        beats = np.concatenate(lines)
        beats[0] |= starts << self.video.data_bits
        beats[np.cumsum([len(line) for line in lines]) - 1] |= 2 << self.video.data_bits
        self._tell("send", len(beats), 0, *beats.tolist())

    def unsent(self) -> int:
        return self._ask("unsent")[0]

    def receive(self, patience: int) -> Frame:
        """The next frame, whose size and markers must be right whatever came in."""
        count = self.shape[0] * self.shape[1]
        beats = np.array(self._ask("receive", count, patience), np.int64)
        assert len(beats) == count, f"a frame is lost: {len(beats)} of {count} pixels in {patience} cycles"
        marks = beats.reshape(self.shape) >> self.video.data_bits
        user, last = unpack(OUTPUT_USER, marks), marks >> width(OUTPUT_USER)
        assert np.flatnonzero(user["start"]).tolist() == [0], "a start of frame is out of place"
        assert last[:, -1].all() and not last[:, :-1].any(), "an end of line is out of place"
        assert (np.diff(user["flagged"].ravel()) >= 0).all(), "the flag falls again"
        estimates = np.stack([user["estimate"] & 1, user["estimate"] & 2]) > 0
        return Frame(
            from_data(beats.reshape(self.shape), self.video), estimates, bool(user["flagged"][-1, -1])
        )

    def is_quiet(self, cycles: int) -> bool:
        return not self._ask("receive", 1, cycles)

    def counts(self) -> dict[str, int]:
        """Of the cycles so far, and of each corner case that the ports have shown."""
        self._tell("corners")
        words = self._answer().split()
        return dict(zip(words[::2], map(int, words[1::2]), strict=True))

    def _tell(self, command: str, first: int = 0, second: int = 0, *more: int) -> None:
        with suppress(BrokenPipeError):  # the next answer says why
            print(command, *(f"{number:x}" for number in (first, second, *more)), file=self._simulator.stdin)

    def _ask(self, command: str, *numbers: int) -> list[int]:
        self._tell(command, *numbers)
        return [int(word, 16) for word in self._answer().split()]

    def _answer(self) -> str:
        with suppress(BrokenPipeError):
            self._simulator.stdin.flush()
        line = self._simulator.stdout.readline()
        assert line and not line.startswith("FAIL"), line.strip() or "the simulator died"
        return line
