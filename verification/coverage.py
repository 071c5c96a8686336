"""Verilator's coverage of the core: its statements and branches, and both edges of every flip-flop."""

import re
from collections import Counter, defaultdict
from pathlib import Path

OPTIONS = ("--coverage-line", "--coverage-toggle")
KINDS = {"line": "statements", "branch": "branches", "toggle": "toggles"}


def for_coverage(verilog: str) -> str:
    """Without the empty branch that Yosys puts in each process, and with toggles counted on flip-flops alone.

    Those are the variables with an initial value. Any other wire only repeats them.
    """
    verilog = re.sub(r"^ *(if \(|reg )\\\$auto\$verilog_backend.*\n", "", verilog, flags=re.MULTILINE)
    declarations = r"(^ *((input|wire|reg) [^=\n]*;\n|output [^\n]*\n(?! *reg [^\n]*=)))+"
    unwatched = r"/* verilator coverage_off */\n\g<0>/* verilator coverage_on */\n"
    return re.sub(declarations, unwatched, verilog, flags=re.MULTILINE)


def points(path: Path) -> list[tuple[str, str, str, bool]]:
    """The block, kind and name of each point in a coverage.dat, and whether it was reached."""
    found = []
    for keys, count in re.findall(r"^C '(.*)' (\d+)$", path.read_text(encoding="utf-8"), re.MULTILINE):
        point = dict(pair.split("\x02") for pair in keys.split("\x01")[1:])
        place = point["h"].split(".core")[1].split(".")[1:] or ["core"]
        block = ".".join(place[: 1 + (place[0] == "engine")])
        found.append((block, KINDS[point["t"]], f"{'.'.join(place)}:{point['l']} {point['o']}", count != "0"))
    return found


def shares(found: list[tuple[str, str, str, bool]]) -> dict[str, dict[str, tuple[int, int]]]:
    """Points reached, and points in all, by block and kind. The block `all` has the totals."""
    counts: dict[str, Counter] = defaultdict(Counter)
    for block, kind, _, reached in found:
        for name in ("all", block):
            counts[name][kind, reached] += 1
    return {
        block: {kind: (count[kind, True], count[kind, True] + count[kind, False]) for kind in KINDS.values()}
        for block, count in counts.items()
    }
