"""Each proof holds for all time, and fails with a trace from reset once its block is broken."""

import inspect
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

import pytest

from .formal import accumulators, handshakes


class Task(NamedTuple):
    module: str  # under prism.hdl
    depth: int  # of the induction
    sound: str  # a piece of the module's source
    broken: str  # and what replaces it
    cycle: int  # in which that can show


PROOFS = {
    handshakes.queue: Task("video.fifo", 6, "self._slack - 3", "self._slack - 2", 19),
    handshakes.axi_reads: Task("video.axi", 4, 'm.State("offer"), m.If(bus.arready)', 'm.State("offer")', 8),
    handshakes.axi_writes: Task("video.axi", 5, "last.eq(further == 1)", "last.eq(further == 2)", 8),
    handshakes.axi_lite: Task("video.registers", 3, "& ~bus.awready & ~bus.bvalid", "& ~bus.awready", 8),
    handshakes.plan_reader: Task("video.readers", 8, "self.run & room & wanted", "self.run & wanted", 40),
    handshakes.row_reader: Task("video.readers", 8, "with m.If(taken):", "with m.If(taken | ~self.run):", 15),
    handshakes.video_in: Task("video.framer", 5, "lines.o.valid & head.room", "lines.o.valid", 28),
    handshakes.video_out: Task("video.playback", 6, "scan.active & queue.room &", "scan.active &", 28),
    handshakes.engine_in: Task("loader", 3, "~(starting | self.start", "~(self.start", 5),
    handshakes.engine_out: Task("unload", 3, "DEPTH = 64", "DEPTH = 8", 30),
    accumulators.vote: Task("vote", 5, "signed(bits + VOTE_SHIFT)", "signed(bits - 3)", 36),
    accumulators.search: Task("search", 8, "[: len(side)]", "[: len(side) - 2]", 5),
    accumulators.slope: Task("slope", 4, "[: 2 * f.guide_bits]", "[: 2 * f.guide_bits - 1]", 5),
    accumulators.witnesses: Task("video.blend", 2, "shape.width + count_bits", "shape.width + 1", 5),
    accumulators.histogram: Task(
        "video.normalise", 6, "COUNT_BITS = RANK_BITS + TAIL_SHIFT", "COUNT_BITS = 1", 10
    ),
    accumulators.alignment: Task("video.align", 8, "shape=AGREEMENT", "shape=1", 30),
}
each_proof = pytest.mark.parametrize("statement", PROOFS, ids=lambda statement: statement.__name__)


def module_of(task):
    return import_module(f"prism.hdl.{task.module}")


def broken_copy(task):
    source, copy = inspect.getsource(module_of(task)), ModuleType("broken")
    assert source.count(task.sound) == 1, f"{task.module} has changed: choose another way to break it"
    exec(compile(source.replace(task.sound, task.broken), task.module, "exec"), vars(copy))
    return copy


@each_proof
def test_it_still_fits_the_source(statement):
    statement(broken_copy(PROOFS[statement]))


@pytest.mark.slow
@each_proof
def test_it_holds(statement, tmp_path):
    task = PROOFS[statement]
    verdict, summary = statement(module_of(task)).prove(tmp_path, task.depth)
    assert verdict == "PASS", summary


@pytest.mark.slow
@each_proof
def test_it_fails_on_a_broken_block(statement, tmp_path):
    task = PROOFS[statement]
    verdict, summary = statement(broken_copy(task)).refute(tmp_path, task.cycle)
    assert verdict == "FAIL", summary
