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

SECONDS, MOST_ROUNDS = 1.2, 20  # further rounds are run as long as both allow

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
        seconds = []

        def timed() -> None:
            start = time.perf_counter()
            self.work()
            seconds.append(time.perf_counter() - start)

        if weigh and memory.measurable():
            megabytes = memory.peak_megabytes(timed)
            return Reading(seconds[0], megabytes)
        timed()
        return Reading(seconds[0])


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
    readings = [[runner.read(weigh=left == 1) for runner in runners] for left in range(rounds, 0, -1)]
    affordable = int(SECONDS / sum(reading.seconds for reading in readings[-1]))
    for _ in range(min(affordable, MOST_ROUNDS - rounds)):
        readings.append([runner.read(weigh=False) for runner in runners])
    return [
        Reading(min(reading.seconds for reading in own), own[rounds - 1].megabytes)
        for own in zip(*readings, strict=True)
    ]
