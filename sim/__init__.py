"""cocotb benches, and the engine that runs frames through the simulated Verilog."""

from prism.common import extras


def available() -> bool:
    return extras.installed("sim")


def require() -> None:
    extras.require("sim", "simulating the hardware")
