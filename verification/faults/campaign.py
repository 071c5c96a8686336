"""Runs the tests on each seeded fault: `python -m verification.faults.campaign`. POSIX only.

A fault is caught when a test that passes without it fails with it. The test that caught it last time goes
first, and the first failure ends the search.
"""

import argparse
import json
import os
import re
import resource
import shutil
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numba
import pytest

from prism.common.cache import cache_folder

from . import table
from .seeding import seed
from .table import CAUGHT, MISSED, ROOT, Fault

SOAK = "verification/test_soak.py::test_no_frame_is_lost_or_wrong_without_a_flag[short]"
PROOF = "verification/test_proofs.py::test_it_holds"
ENGINE = [
    [
        f"tests/hdl/test_engine.py::{test}"
        for test in (
            *(
                f"test_each_stage_equals_its_model_under_stalls[{build}-{case}]"
                for case in ("neighbour_and_dead_reference", "cluster_at_corner", "no_usable_source")
            ),
            f"test_words_at_the_ends_of_their_range_do_not_overflow[{build}]",
            f"test_the_largest_cluster_fits_at_its_worst_alignment[{build}]",
        )
    ]
    for build in ("narrow", "every_term")
]
PROOFS = {
    "cost": "search", "loader": "engine_in", "slope": "slope", "unload": "engine_out", "vote": "vote",
    "video/align": "alignment", "video/axi": "axi_reads axi_writes", "video/blend": "witnesses",
    "video/fifo": "queue", "video/framer": "video_in", "video/normalise": "histogram",
    "video/playback": "video_out", "video/readers": "plan_reader row_reader", "video/registers": "axi_lite",
}  # fmt: skip
BLOCKS = {
    **{name: [[f"tests/hdl/video/test_{name}.py"]] for name in ("align", "blend")},
    **{name: [["tests/hdl/video/test_writers.py"]] for name in ("history", "paste", "store")},
    **{name: [["tests/hdl/video/test_blocks.py"]] for name in ("ledger", "normalise", "small_defects")},
}
AROUND_THE_ENGINE = ("align", "blend", "cheap_fill", "normalise", "small_defects")
# A fault that stops the code from loading says nothing about the tests.
NO_CATCH = (ImportError, SyntaxError, NameError, numba.core.errors.NumbaError)
PRELOADED = ("amaranth.sim", "cocotb", "cocotbext.axi", "cv2", "jinja2", "scipy.ndimage")


def tests_for(fault: Fault) -> list[list[str]]:
    """In groups, the cheap and likely first. It is not the whole suite, which could only catch more."""
    name = fault.file.removeprefix("hdl/").removesuffix(".py")
    proofs = [[f"{PROOF}[{proof}]"] for proof in PROOFS.get(name, "").split()]
    if name in ("uart", "board"):
        return [["tests/hdl/test_uart.py"]]
    if name.startswith("video/"):
        return [*BLOCKS.get(Path(name).name, []), [SOAK], *proofs]
    if fault.in_circuit:
        return [*ENGINE, *proofs, [SOAK]]
    if name.startswith("host/"):
        return [["tests/hdl/host"], *ENGINE, [SOAK]]
    alone = [["tests/fixed_point"], ["tests/evaluate/test_accuracy.py"]]
    # The circuits read these two as well, so comparing the model with Verilog built before would be no test.
    if name.endswith(("formats", "tables")):
        return alone
    if name.endswith(AROUND_THE_ENGINE):
        return [alone[0], *BLOCKS.get(Path(name).name, []), [SOAK], alone[1]]
    return [*ENGINE, *alone]


class Result(NamedTuple):
    failed: str  # the test, if any
    error: str
    counts: bool
    seconds: dict[str, float]  # of the processor, for each test that passed


class Watcher:
    """A pytest plugin. A test that hangs is stopped at a multiple of its usual processor time."""

    def __init__(self, record: Path, usual: dict[str, float], in_circuit: bool) -> None:
        self._record, self._usual, self._in_circuit, self._seconds = record, usual, in_circuit, {}

    def save(self, failed: str = "", error: str = "", counts: bool = False) -> None:
        self._record.write_text(json.dumps(Result(failed, error, counts, self._seconds)))

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.save(nodeid, "it crashed or hung", counts=True)
        self._began, self._failed = sum(os.times()[:4]), False
        if nodeid in self._usual:
            limit = round(sum(os.times()[:2]) + 3 * self._usual[nodeid] + (10 if self._in_circuit else 60))
            resource.setrlimit(resource.RLIMIT_CPU, (limit, resource.getrlimit(resource.RLIMIT_CPU)[1]))

    def pytest_exception_interact(self, node: Any, call: Any) -> None:
        error, self._failed = call.excinfo.value, True
        elaborating = any(entry.name == "elaborate" for entry in call.excinfo.traceback)
        counts = not (elaborating or isinstance(error, NO_CATCH))
        self.save(node.nodeid, " ".join(repr(error).split())[:200], counts and call.when != "collect")

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        if not self._failed:
            self._seconds[nodeid] = sum(os.times()[:4]) - self._began
            self.save()


class Campaign:
    def __init__(self, faults: list[Fault], folder: Path) -> None:
        self.faults, self._folder, self._usual, self._sound = faults, folder, dict[str, float](), set[str]()
        self._cache = folder / "cache"
        self._cache.mkdir(exist_ok=True)
        with suppress(FileExistsError):
            (self._cache / "verilator").symlink_to(cache_folder("verilator"))
        for module in PRELOADED:
            import_module(module)
        numba.njit(lambda: 0)()

    def try_fault(self, number: int) -> Fault:
        fault = self.faults[number - 1]
        for tests in [[fault.detail]] * (fault.outcome == CAUGHT) + tests_for(fault):
            self._pass_when_sound(tests)
            result = self._run(number, tests)
            if result.failed and not result.counts:
                raise SystemExit(f"{fault} does not load, so it is no fault: {result.error}")
            if result.failed:
                print(f"  {result.error}", flush=True)
                return fault._replace(outcome=CAUGHT, detail=result.failed)
        return fault._replace(outcome=MISSED, detail="") if fault.outcome in (CAUGHT, "") else fault

    def _pass_when_sound(self, tests: list[str]) -> None:
        """This also builds what they need, so that no build sees a fault of the model."""
        if untried := [test for test in tests if test not in self._sound and test not in self._usual]:
            builds = set(self._cache.glob("simulators/*/*"))
            result = self._run(0, untried)
            if builds != set(self._cache.glob("simulators/*/*")):
                result = self._run(0, untried)  # for the time that they take without
            if result.failed:
                raise SystemExit(f"{result.failed} fails with no fault: {result.error}")
            self._sound.update(untried)
            self._usual.update(result.seconds)

    def _run(self, number: int, tests: list[str]) -> Result:
        record, fault = self._folder / "result.json", self.faults[number - 1] if number else None
        watcher = Watcher(record, self._usual if fault else {}, bool(fault and fault.in_circuit))
        watcher.save("pytest", f"it cannot run {tests}")
        with self._kernels_for(fault):
            if not (child := os.fork()):
                try:
                    os.environ["PRISM_CACHE"] = str(self._cache)
                    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
                    with (self._folder / "pytest.log").open("w") as log:
                        os.dup2(log.fileno(), 1), os.dup2(log.fileno(), 2)
                    seed(self.faults, number)
                    options = ["-qx", "--tb=line", "-m", "", "--assert=plain", "-p", "no:cacheprovider"]
                    options += [f"--basetemp={self._folder / 'tests'}"]
                    pytest.main([*options, *tests], [watcher])
                finally:
                    os._exit(0)
            os.waitpid(child, 0)
        return Result(*json.loads(record.read_text()))

    @contextmanager
    def _kernels_for(self, fault: Fault | None) -> Any:
        """A fault of the model gets a copy of the compiled kernels, without those that it may change."""
        if fault is None or fault.in_circuit:
            yield
            return
        kernels, changed = self._cache / "kernels", _dependants(Path(fault.file).stem)
        kernels.mkdir(exist_ok=True)
        sound = kernels.rename(self._cache / "sound-kernels")
        try:
            shutil.copytree(sound, kernels, ignore=shutil.ignore_patterns(*(f"{name}.*" for name in changed)))
            yield
        finally:
            shutil.rmtree(kernels)
            sound.rename(kernels)


def _dependants(name: str) -> set[str]:
    """The module of ``fixed_point``, and those that import it, however indirectly."""
    imports = re.compile(rf"^from prism\.fixed_point(\.{name} | import .*\b{name}\b)", re.MULTILINE)
    users = [
        path.stem for path in (ROOT / "fixed_point").glob("*.py") if imports.search(path.read_text("utf-8"))
    ]
    return {name}.union(*map(_dependants, users))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", type=int, help="faults to try, counted from 1; by default all")
    parser.add_argument(
        "-o", "--output", type=Path, default=table.TABLE, help="for the table with the outcomes"
    )
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the builds for another run")
    arguments = parser.parse_args()
    os.chdir(ROOT)
    faults = table.read()
    with TemporaryDirectory(prefix="prism-faults-") as temporary:
        campaign, outcomes = Campaign(faults, arguments.keep or Path(temporary)), list(faults)
        for number in arguments.rows or range(1, len(faults) + 1):
            print(f"{number}. {faults[number - 1]}", flush=True)
            outcomes[number - 1] = fault = campaign.try_fault(number)
            print(f"  {fault.outcome}: {fault.detail}", flush=True)
            table.write(outcomes, arguments.output)


if __name__ == "__main__":
    main()
