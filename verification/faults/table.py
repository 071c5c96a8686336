"""faults.csv: each fault as one expression put for another, and what became of it."""

import ast
import csv
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
TABLE = Path(__file__).with_name("faults.csv")
CAUGHT, HARMLESS, MISSED = "caught", "harmless", "missed"


class Fault(NamedTuple):
    file: str
    function: str
    kind: str
    old: str  # as `ast.unparse` spells it, so that reformatting moves nothing
    new: str
    nth: int = 0  # among the function's expressions that read like `old`
    outcome: str = ""
    detail: str = ""  # the test that catches it, or else why none does

    @property
    def in_circuit(self) -> bool:
        return self.file.startswith("hdl/") and not self.file.startswith("hdl/host/")

    @property
    def module(self) -> str:
        return "prism." + self.file.removesuffix(".py").replace("/", ".")

    def __str__(self) -> str:
        return f"{self.file}, {self.function}: `{self.new}` for `{self.old}`"


def read(path: Path = TABLE) -> list[Fault]:
    with path.open(encoding="utf-8", newline="") as file:
        return [Fault(**row | {"nth": int(row["nth"])}) for row in csv.DictReader(file)]


def write(faults: Iterable[Fault], path: Path = TABLE) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([Fault._fields, *faults])


def parse(file: str) -> ast.Module:
    return ast.parse((ROOT / file).read_text(encoding="utf-8"))


def expressions(tree: ast.Module) -> Iterator[tuple[str, ast.expr]]:
    """Those in the body of each function or method, with its name."""
    for owner in (tree, *(node for node in tree.body if isinstance(node, ast.ClassDef))):
        for function in (node for node in owner.body if isinstance(node, ast.FunctionDef)):
            name = function.name if owner is tree else f"{owner.name}.{function.name}"
            for statement in function.body:
                yield from ((name, node) for node in ast.walk(statement) if isinstance(node, ast.expr))


def places(tree: ast.Module) -> dict[tuple[str, str, int], ast.expr]:
    """Every expression, by the ``function``, ``old`` and ``nth`` of a fault."""
    found: dict[tuple[str, str, int], ast.expr] = {}
    for function, node in expressions(tree):
        key = function, ast.unparse(node), 0
        while key in found:
            key = *key[:2], key[2] + 1
        found[key] = node
    return found


def stale(faults: list[Fault]) -> list[Fault]:
    """Those whose expression is no longer in the source."""
    files = {fault.file for fault in faults}
    known = {file: places(parse(file)) if (ROOT / file).exists() else {} for file in files}
    return [fault for fault in faults if (fault.function, fault.old, fault.nth) not in known[fault.file]]
