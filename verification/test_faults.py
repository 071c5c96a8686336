"""The tests catch the seeded faults, and the table of them keeps up with the source."""

import subprocess
import sys

import pytest

from .faults import table
from .faults.table import CAUGHT, HARMLESS, MISSED


def check(faults):
    assert [
        str(fault) for fault in faults if fault.outcome not in (CAUGHT, HARMLESS, MISSED) or not fault.detail
    ] == []
    harmful = [fault for fault in faults if fault.outcome != HARMLESS]
    assert len(harmful) >= 100
    assert sum(fault.outcome == CAUGHT for fault in harmful) >= 0.95 * len(harmful)


def test_every_fault_still_fits_the_source():
    stale = [str(fault) for fault in table.stale(table.read())]
    assert stale == [], "mend their rows in faults.csv, or draw others as docs/verification.md describes"


def test_every_fault_on_record_is_caught_or_explained():
    check(table.read())


def test_a_fault_is_seeded_in_memory_alone():
    script = """if True:
        from verification.faults import seeding, table
        seeding.seed([table.Fault("hdl/host/records.py", "width", "", "abs", "int")], int(input()))
        from prism.hdl.host.records import width
        print(width({"signed": -3}))
    """
    outputs = [
        subprocess.check_output([sys.executable, "-c", script], cwd=table.ROOT, input=number, text=True)
        for number in "10"
    ]
    assert outputs == ["-3\n", "3\n"]


@pytest.mark.slow
def test_the_faults_are_still_caught(reports):
    command = [sys.executable, "-m", "verification.faults.campaign", "-o", reports / "faults.csv"]
    subprocess.run(command, cwd=table.ROOT, check=True)
    check(table.read(reports / "faults.csv"))
