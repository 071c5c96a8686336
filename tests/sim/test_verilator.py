import asyncio
import logging
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from prism import sim
from prism.common.errors import PrismError
from prism.sim import verilator
from prism.sim.verilator import INSTALLED, Verilator, find_verilator


@pytest.fixture
def installs(tmp_path, monkeypatch):
    """An empty path and cache, and a list of the prefixes that conda-forge was asked to fill."""
    prefixes = []

    async def install(prefix, packages):
        prefixes.append(prefix)
        await asyncio.sleep(0.05)
        (prefix / "bin").mkdir(parents=True)

    monkeypatch.setenv("PRISM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(verilator, "_install", install)
    return prefixes


def put_on_path(folder, version, tools=("verilator", "make", "c++")):
    for tool in tools:
        (folder / tool).write_text(f"#!/bin/sh\necho Verilator {version} 2025-04-27\n")
        (folder / tool).chmod(0o755)


def test_a_suitable_verilator_on_the_path_is_used(installs, tmp_path):
    put_on_path(tmp_path, "5.036")
    assert find_verilator() == Verilator("5.036")
    assert not installs


@pytest.mark.parametrize(
    ("version", "tools"),
    [("5.006", ["verilator", "make", "c++"]), ("5.040", ["verilator", "make"]), ("", [])],
    ids=["too_old", "no_compiler", "none"],
)
def test_otherwise_one_is_installed_once_and_announced(installs, tmp_path, caplog, version, tools):
    put_on_path(tmp_path, version, tools)
    with caplog.at_level(logging.INFO), ThreadPoolExecutor(4) as pool:
        (found,) = set(pool.map(lambda _: find_verilator(), range(4)))
    assert installs == [found.prefix]
    assert found.environment()["PATH"].startswith(str(found.prefix / "bin"))
    assert f"Installing Verilator {INSTALLED}" in caplog.text


def test_a_failed_install_is_one_line_and_the_next_starts_afresh(installs, monkeypatch):
    async def fail(prefix, packages):
        (prefix / "bin").mkdir(parents=True)
        (prefix / "half-written").touch()
        raise OSError("connection\nreset")

    with monkeypatch.context() as patch:
        patch.setattr(verilator, "_install", fail)
        with pytest.raises(PrismError, match=r"^cannot install Verilator .*connection reset.* on the path$"):
            find_verilator()
    assert not (find_verilator().prefix / "half-written").exists()


def test_a_cache_that_make_cannot_use_is_refused_before_the_download(installs, tmp_path, monkeypatch):
    monkeypatch.setenv("PRISM_CACHE", str(tmp_path / "my cache"))
    with pytest.raises(PrismError, match="a space; set PRISM_CACHE"):
        find_verilator()
    assert not installs


def test_installing_works_inside_a_running_event_loop(installs):
    async def notebook_cell():
        return find_verilator()

    assert [asyncio.run(notebook_cell()).prefix] == installs


def test_a_missing_extra_is_named(monkeypatch):
    sim.require()
    monkeypatch.setitem(sys.modules, "cocotb", None)
    assert not sim.available()
    with pytest.raises(PrismError, match=r'sim extra: pip install .*"cocotb~='):
        sim.require()
