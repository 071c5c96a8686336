"""The time and memory of a call or of a whole process, taking turns with a peer."""

import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from prism.common.errors import PrismError
from prism.evaluate import memory

SECONDS, MOST_ROUNDS = 1.5, 20  # a race goes on until either is reached

# A child's peak memory starts from its parent's, so a small process stands between the two.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""
_RSS_BYTES = 1 if sys.platform == "darwin" else 1024


class Reading(NamedTuple):
    seconds: float
    megabytes: float | None = None


@dataclass(frozen=True)
class Call:
    """Its memory is what it adds to this process."""

    name: str
    work: Callable[[], object]

    def read(self, weigh: bool) -> Reading:
        if weigh and memory.measurable():
            start = time.perf_counter()
            megabytes = memory.peak_megabytes(self.work)
            return Reading(time.perf_counter() - start, megabytes)
        start = time.perf_counter()
        self.work()
        return Reading(time.perf_counter() - start)


@dataclass(frozen=True)
class Process:
    """A new interpreter. Its memory is the peak of its largest process."""

    name: str
    arguments: Sequence[str]
    folder: Path
    environment: Mapping[str, str] | None = None

    def read(self, weigh: bool) -> Reading:
        command = [sys.executable, "-c", _LAUNCHER, sys.executable, *self.arguments]
        done = subprocess.run(command, cwd=self.folder, env=self.environment, capture_output=True, text=True)
        if done.returncode:
            cause = done.stderr.strip().rpartition("\n")[2] or f"status {done.returncode}"
            raise PrismError(f"failed: {cause}")
        seconds, peak = map(float, done.stdout.split())
        return Reading(seconds, peak * _RSS_BYTES / 1e6)


def race(runners: Sequence[Call | Process], rounds: int = 2) -> list[Reading]:
    """Each one's least time over at least so many rounds, and its memory in the last of those."""
    start = time.perf_counter()
    readings = [[runner.read(weigh=left == 1) for runner in runners] for left in range(rounds, 0, -1)]
    while len(readings) < MOST_ROUNDS and time.perf_counter() - start < SECONDS:
        readings.append([runner.read(weigh=False) for runner in runners])
    return [
        Reading(min(reading.seconds for reading in own), own[rounds - 1].megabytes)
        for own in zip(*readings, strict=True)
    ]
