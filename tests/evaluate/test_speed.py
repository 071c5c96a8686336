import sys

import numpy as np
import pytest

from prism.cli import main
from prism.common.errors import PrismError
from prism.evaluate import speed, stopwatch
from prism.evaluate.stopwatch import Call, Process, Reading, race

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs the resource module")


class Scripted:
    def __init__(self, name, *seconds):
        self.name, self.seconds = name, iter(seconds)

    def read(self, weigh):
        return Reading(next(self.seconds), 5.0 if weigh else None)


def test_a_race_keeps_each_runners_least_time(monkeypatch):
    monkeypatch.setattr(stopwatch, "MOST_ROUNDS", 3)
    monkeypatch.setattr(stopwatch, "SECONDS", 100)
    assert race([Scripted("a", 9, 2, 3), Scripted("b", 4, 6, 5)]) == [(2, 5.0), (4, 5.0)]


def test_a_processs_memory_is_its_own_and_not_its_parents(tmp_path):
    held = np.ones(40_000_000)
    small, large = (Process("", ["-c", code], tmp_path).read(True) for code in ("pass", "b'x' * 10**8"))
    assert small.megabytes < 50 < held.nbytes / 1e6
    assert large.megabytes - small.megabytes == pytest.approx(100, abs=10)


def test_a_process_that_fails_has_no_time(tmp_path):
    with pytest.raises(PrismError, match="failed: ZeroDivisionError"):
        Process("", ["-c", "1 / 0"], tmp_path).read(True)


def test_the_command_prints_the_chosen_rows_and_reports_a_failure(monkeypatch, capsys):
    monkeypatch.setattr(stopwatch, "SECONDS", 0)
    trials = [
        speed.Trial(Scripted("`a` row", 0.02), Scripted("peer", 0.1), frames=3, rounds=1),
        speed.Trial(Call("another", lambda: 1 / 0)),
        speed.Trial(Call("a row that lacks", lambda: 1 / 0), needs="more"),
    ]
    monkeypatch.setattr(speed, "calls", lambda: trials)
    monkeypatch.setattr(speed, "commands", lambda folder: [speed.Trial(Process("bad", ["-c", "?"], folder))])
    assert main(["speed", "--only", "A row"]) == 0
    assert capsys.readouterr().out.splitlines()[2:4] == [
        "| `a` row | 20 ms, 150 frames/s | 5 MB | peer | 100 ms | 5 MB | 5.0 |",
        "| a row that lacks | needs `more` | | | | | |",
    ]
    assert main(["speed", "--only", "bad"]) == 1
    assert main(["speed", "--only", "nothing"]) == 2


@pytest.mark.slow
def test_every_row_runs():
    assert main(["speed"]) == 0
