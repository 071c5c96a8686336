"""The serial link to a board that holds the cluster engine, from the host's side.

A byte below 128 carries seven bits of a record or a result, lowest first. The others are commands, so the
link finds its place again after any fault. The board keeps a CRC-32 of the bytes in each direction, and the
host compares both with its own before it starts a run and before it believes one.
"""

import zlib
from collections.abc import Sequence
from dataclasses import asdict
from enum import IntEnum
from typing import Protocol

import numpy as np

from prism.common.errors import PrismError
from prism.common.model import Job
from prism.common.settings import HOST_STEPS, PRESETS, VIDEO_SETTINGS, Settings
from prism.hdl.host import packing, records

VERSION = 1
BAUD = 2_000_000
DIGIT_BITS = 7
STATUS = {"identity": 32, "received": 32, "sent": 32}
HOST_SETTINGS = ("margin", "align_reach", "runs", *HOST_STEPS, *VIDEO_SETTINGS)  # no logic depends on these


class Command(IntEnum):
    COMMIT = 0x80  # gives the engine the record in the digits before it
    RESET = 0x81  # resets the engine and both CRCs
    STATUS = 0x82  # asks for a STATUS word, which neither CRC covers; only while the engine is silent


class Port(Protocol):
    """As pyserial's, with a timeout."""

    def write(self, data: bytes, /) -> int | None: ...
    def read(self, size: int = ..., /) -> bytes: ...
    def reset_input_buffer(self) -> None: ...


def identity(settings: Settings) -> int:
    """Tells bitstreams apart that would fill differently, or speak differently."""
    built_in = {name: value for name, value in asdict(settings).items() if name not in HOST_SETTINGS}
    return zlib.crc32(repr((VERSION, built_in)).encode())


def digits(bits: int) -> int:
    return -(-bits // DIGIT_BITS)


class Link:
    def __init__(self, port: Port, settings: Settings) -> None:
        self._port, self._settings = port, settings
        self._received = self._sent = 0  # the board's two CRCs, as they should be
        # The first answer may be mixed with what the board was saying before, so it is thrown away.
        port.write(bytes([Command.RESET, Command.STATUS]))
        port.read(digits(records.width(STATUS)))
        port.reset_input_buffer()
        port.write(bytes([Command.RESET]))
        self._check()

    def fill(self, job: Job, keys: Sequence[int]) -> list[np.ndarray]:
        """The job's window as the board fills it, once for each key."""
        self._send(packing.load_records(job, self._settings))
        self._check()
        windows, bits = [], records.width(records.result(self._settings))
        for key in keys:
            self._send([packing.start_record(key)])
            answer = self._read(packing.result_count(job) * digits(bits))
            self._sent = zlib.crc32(answer, self._sent)
            self._check()
            windows.append(packing.filled_window(job, _words(answer, bits), self._settings))
        return windows

    def _send(self, words: Sequence[int]) -> None:
        shifts = range(0, records.RECORD_BITS, DIGIT_BITS)
        data = b"".join(
            bytes([*(word >> shift & 0x7F for shift in shifts), Command.COMMIT]) for word in words
        )
        self._received = zlib.crc32(data, self._received)
        self._port.write(data)

    def _read(self, count: int) -> bytes:
        data = b""
        while len(data) < count:
            if not (more := self._port.read(count - len(data))):
                raise PrismError(f"the board sent {len(data)} of {count} bytes; is its bitstream loaded?")
            data += more
        return data

    def _check(self) -> None:
        self._port.write(bytes([Command.STATUS]))
        bits = records.width(STATUS)
        status = records.unpack(STATUS, _words(self._read(digits(bits)), bits)[0])
        if status["identity"] != identity(self._settings):
            names = [name for name, preset in PRESETS.items() if identity(preset) == status["identity"]]
            built = f"the {names[0]} preset" if names else "other settings, or by another version"
            raise PrismError(f"the board's bitstream was built for {built}")
        if (status["received"], status["sent"]) != (self._received, self._sent):
            raise PrismError("bytes were lost or changed on the serial link; check the cable")


def _words(data: bytes, bits: int) -> list[int]:
    size = digits(bits)
    return [
        sum((digit & 0x7F) << DIGIT_BITS * place for place, digit in enumerate(data[start : start + size]))
        for start in range(0, len(data), size)
    ]
