import pytest
from amaranth.sim import Simulator


@pytest.fixture(scope="session")
def clocked():
    """Runs coroutines on a block in Amaranth's own simulator, until the first of them returns."""

    def run(block, bench, *others):
        simulator = Simulator(block)
        simulator.add_clock(1e-8)
        simulator.add_testbench(bench)
        for other in others:
            simulator.add_testbench(other, background=True)
        simulator.run()

    return run
