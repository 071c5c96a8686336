"""Imports point from a folder to those below it."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
ORDER = ["learned", "sim", "constraints", "hdl", "fixed_point", "golden", "common"]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


@pytest.mark.parametrize("folder", ORDER)
def test_a_folder_imports_only_itself_and_those_below(folder):
    names = {name for path in (ROOT / folder).rglob("*.py") for name in imports(path)}
    used = {name.split(".")[1] for name in names if name.startswith("prism.")}
    assert used and used <= set(ORDER[ORDER.index(folder) :])


def test_the_hosts_side_of_the_hardware_needs_no_amaranth():
    names = {name for path in (ROOT / "hdl" / "host").glob("*.py") for name in imports(path)}
    hardware = {name for name in names if name.startswith(("amaranth", "prism.hdl"))}
    assert hardware and all(name.startswith("prism.hdl.host") for name in hardware)


def test_only_the_learned_folder_imports_pytorch():
    folders = [ROOT / folder for folder in ("src", *ORDER)]
    users = {
        folder.name
        for folder in folders
        for path in folder.rglob("*.py")
        if any(name.split(".")[0] == "torch" for name in imports(path))
    }
    assert users == {"learned"}
