"""Time every feature on generated frames, through the API and as a command, beside its peers.

It prints Markdown tables, and takes two or three minutes and 1 GB of temporary files.
"""

import argparse
import os
import platform
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from prism.common.errors import PrismError
from prism.common.threads import thread_count
from prism.evaluate import speed
from prism.evaluate.stopwatch import Reading, race

COLUMNS = ("Time", "Memory", "Peer", "Its time", "Its memory", "Times as fast")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--only", default="", metavar="TEXT", help="run the rows whose names hold this text")


def run(arguments: argparse.Namespace) -> int:
    if os.name != "posix":
        raise PrismError("measuring a process's memory needs Linux or macOS")
    before = os.getloadavg()[0]
    with TemporaryDirectory(prefix="prism-speed-") as folder:
        ran = _table("From Python, warm", speed.calls(), arguments.only)
        ran += _table("`prism`, whole process", speed.commands(Path(folder)), arguments.only)
    if not ran:
        raise PrismError(f"no row's name holds {arguments.only!r}")
    print(
        f"{thread_count()} threads on {platform.machine()} {platform.system()}, Python "
        f"{platform.python_version()}. Load average: {before:.1f} before, {os.getloadavg()[0]:.1f} after."
    )
    return 0 if all(ran) else 1


def _table(title: str, trials: Iterable[speed.Trial], only: str) -> list[bool]:
    """Prints each row as it is measured. Gives, for each, whether it ran without failing."""
    ran: list[bool] = []
    for trial in trials:
        if only.lower().replace("`", "") not in trial.ours.name.lower().replace("`", ""):
            continue
        if not ran:
            print(_line(title, *COLUMNS), "|---" * (1 + len(COLUMNS)) + "|", sep="\n")
        try:
            cells, worked = _cells(trial), True
        except PrismError as error:
            cells, worked = [str(error)], False
        print(_line(trial.ours.name, *cells), flush=True)
        ran.append(worked)
    if ran:
        print()
    return ran


def _cells(trial: speed.Trial) -> list[str]:
    if trial.needs:
        return [f"needs `{trial.needs}`"]
    if trial.peer is None:
        return _figures(race([trial.ours], trial.rounds)[0], trial.frames)
    ours, theirs = race([trial.ours, trial.peer], trial.rounds)
    ratio = theirs.seconds / ours.seconds
    return [
        *_figures(ours, trial.frames),
        trial.peer.name,
        *_figures(theirs),
        f"{ratio:.{1 + (ratio < 2) + (ratio < 0.02)}f}",
    ]


def _figures(reading: Reading, frames: int = 0) -> list[str]:
    seconds, megabytes = reading
    time = f"{seconds * 1e3:.{int(seconds < 0.01)}f} ms" if seconds < 0.5 else f"{seconds:.2f} s"
    rate = f", {frames / seconds:.{int(frames < 10 * seconds)}f} frames/s" if frames else ""
    return [time + rate, "" if megabytes is None else f"{megabytes:.0f} MB"]


def _line(*cells: str) -> str:
    return "| " + " | ".join(cells) + " |" * (2 + len(COLUMNS) - len(cells))
