"""plan.md names only what exists, and leaves out nothing of the datasheet."""

import re
from pathlib import Path

from .faults import table
from .soak.episodes import KINDS
from .test_proofs import PROOFS

ROOT = Path(__file__).parents[1]
PLAN, DATASHEET = (
    (ROOT / name).read_text(encoding="utf-8") for name in ("verification/plan.md", "docs/datasheet.md")
)


def sections(page):
    parts = re.split(r"^#+ (.*)\n", re.sub(r"```.*?```", "", page, flags=re.DOTALL), flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def first_cells(text):
    """Up to any comma."""
    return set(re.findall(r"^\| (.*?)(?:,| \|)", text, re.MULTILINE))


def test_every_test_that_the_plan_or_a_seeded_fault_names_exists():
    files = [path for folder in ("tests", "verification") for path in (ROOT / folder).rglob("test_*.py")]
    tests = {
        name for path in files for name in re.findall(r"def (test_\w+)", path.read_text(encoding="utf-8"))
    }
    catchers = " ".join(fault.detail for fault in table.read() if fault.outcome == table.CAUGHT)
    named = {*re.findall(r"`(test_\w+)[`\[]", PLAN), *re.findall(r"::(test_\w+)", catchers)}
    assert named and named - tests == set()


def test_the_plan_names_each_proof_and_each_kind_of_episode():
    assert set(re.findall(r"test_it_holds\[(\w+)\]", PLAN)) == {statement.__name__ for statement in PROOFS}
    episodes = {name for row in re.findall(r"soak (`.*) \|", PLAN) for name in re.findall(r"`(\w+)`", row)}
    assert episodes == set(KINDS)


def test_the_plan_has_every_heading_and_every_fault_of_the_datasheet():
    plan, datasheet = sections(PLAN), sections(DATASHEET)
    assert [heading for heading in datasheet if "`test_" not in plan.get(heading, "")] == []
    assert first_cells(datasheet["Faults"]) == first_cells(plan["Faults"])
