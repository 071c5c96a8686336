"""The video core's registers. This table generates their logic, docs/registers.md and the C header."""

from enum import Enum
from typing import NamedTuple

from prism.hdl.host.video import MIN_SIDE, PAGE_BITS

MAGIC = 0x5052  # "PR"
VERSION = 1
ADDRESS_BITS = 8


class Access(Enum):
    READ = "read only"
    WRITE = "read and write"
    LOCKED = "read, and write while idle"
    PULSE = "write 1 to act; reads 0"
    STICKY = "set by the core; write 1 to clear"
    COUNTER = "read only; wraps"


class Field(NamedTuple):
    name: str
    low: int
    bits: int
    meaning: str

    @property
    def mask(self) -> int:
        return (1 << self.bits) - 1 << self.low


class Register(NamedTuple):
    name: str
    access: Access
    fields: tuple[Field, ...]

    @property
    def offset(self) -> int:
        return 4 * list(REGISTERS).index(self.name)

    def encode(self, **values: int) -> int:
        lows = {field.name: field.low for field in self.fields}
        return sum(int(value) << lows[name] for name, value in values.items())

    def decode(self, word: int) -> dict[str, int]:
        return {field.name: (word & field.mask) >> field.low for field in self.fields}


FAULTS = {
    "early_eol": "A line ended before its width.",
    "late_eol": "A line went on past its width.",
    "early_sof": "A frame started, or CLOSE was written, before the last one had all its lines.",
    "late_sof": "Pixels came after a frame's last line with no start of frame.",
    "deadline": "A frame's deadline passed with clusters unfinished.",
    "bus": "The memory answered SLVERR or DECERR.",
    "plan": "A word of the plan failed its check: it is damaged, or not for this key, size or build.",
    "locked": "A register that is written only while idle was written while enabled or busy.",
    "reset": "The last reset came while a frame was in the core.",
    "stall": "The core held its input back.",
    "size": "A frame was ignored because SIZE is outside the build's limits.",
}


def _flags(meanings: dict[str, str]) -> tuple[Field, ...]:
    return tuple(Field(name, bit, 1, meaning) for bit, (name, meaning) in enumerate(meanings.items()))


def _halves(**meanings: str) -> tuple[Field, ...]:
    return tuple(Field(name, 16 * half, 16, meaning) for half, (name, meaning) in enumerate(meanings.items()))


def _page(meaning: str) -> tuple[Field, ...]:
    return (Field("page", PAGE_BITS, 32 - PAGE_BITS, f"{meaning} It is a multiple of 4 KB."),)


def _counter(name: str, meaning: str) -> Register:
    return Register(name, Access.COUNTER, (Field("count", 0, 32, meaning),))


_TABLE = (
    Register("id", Access.READ, _halves(version=f"Of this map: {VERSION}.", magic=f"0x{MAGIC:04X}.")),
    Register(
        "build",
        Access.READ,
        _halves(settings="A fingerprint of the settings. A plan's must match.", sample_bits="Of each band."),
    ),
    Register("limits", Access.READ, _halves(width="Of the largest frame.", height="Of the largest frame.")),
    Register(
        "control",
        Access.WRITE,
        _flags(
            {
                "enable": "Take each frame that starts while this is set. One in progress is finished.",
                "frame_irq": "Raise `irq` while DONE.FRAME is set.",
                "resume": "Set together with ENABLE, to go on from the history that is in memory.",
            }
        ),
    ),
    Register(
        "command",
        Access.PULSE,
        _flags(
            {
                "close": "End the frame that is arriving, as an early start would. For a source that died.",
                "forget": "Give the next frame that starts no history.",
            }
        ),
    ),
    Register(
        "status",
        Access.READ,
        _flags(
            {
                "busy": "A frame has begun to arrive and has not wholly left.",
                "engine": "The engine holds a cluster.",
                "flagged": "The last frame to leave was flagged.",
            }
        ),
    ),
    Register("done", Access.STICKY, _flags({"frame": "A frame's last pixel has left."})),
    Register("errors", Access.STICKY, _flags(FAULTS)),
    Register(
        "error_irq",
        Access.WRITE,
        (Field("mask", 0, len(FAULTS), "Raise `irq` while one of these bits is set in ERRORS."),),
    ),
    Register(
        "size",
        Access.LOCKED,
        _halves(
            width=f"Pixels in a line, from {MIN_SIDE} to LIMITS.WIDTH.",
            height=f"Lines in a frame, from {MIN_SIDE} to LIMITS.HEIGHT.",
        ),
    ),
    Register("plan_address", Access.LOCKED, _page("Where the plan file lies, whole and unchanged.")),
    Register("plan_key", Access.LOCKED, _halves(key="From the plan's header; `prism plan` prints it too.")),
    Register("buffer_address", Access.LOCKED, _page("Where the core may keep four frames and the history.")),
    Register(
        "deadline",
        Access.WRITE,
        (
            Field(
                "cycles",
                0,
                32,
                "From a frame's first pixel until its unfinished clusters are given up; read at each start "
                "of frame. With 0 that is when the third frame after it starts, which leaves it "
                "a frame's time to get out.",
            ),
        ),
    ),
    _counter("frames_in", "Frames that have begun to arrive."),
    _counter("frames_out", "Frames that have wholly left."),
    _counter("frames_flagged", "Those of them that were flagged."),
    _counter("cycles", "Clock cycles since reset."),
    _counter("engine_cycles", "Those of them in which the engine held a cluster."),
)
REGISTERS = {register.name: register for register in _TABLE}
