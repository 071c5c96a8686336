"""The ``prism`` command. Each subcommand is a module with ``add_arguments`` and ``run``."""

import argparse
import atexit
import gc
import logging
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from prism.common.errors import PrismError

COMMANDS = {
    "demo": "repair a generated scene in all three engines",
    "correct": "repair the defective pixels of a frame or a stack",
    "detect": "find defective pixels, and calibrate gain and offset",
    "bench": "score a folder of cases beside other methods",
    "speed": "time every feature on this machine, beside other methods",
    "accuracy": "compare fixed point with floating point, stage by stage",
    "plan": "turn masks into a plan for the video core, and predict its rate",
    "export": "write the video core as Verilog, with a C header and a bench",
    "sweep": "tabulate score, cycles, resources and clock over the word lengths",
    "synth": "synthesise, place and route the hardware",
    "enlarge": "enlarge frames two or four times",
    "train": "train a learned model on your own frames",
}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if argv is None and words[:1] == ["correct"]:
        _prepare_process()
    parser = argparse.ArgumentParser(
        prog="prism", description="Repair clusters of dead pixels in dual-band infrared frames."
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary)
        # Only the chosen command is imported, which keeps `prism --help` instant.
        if words[:1] == [name]:
            module = import_module(f"prism.cli.{name}")
            command.description = module.__doc__
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    arguments = parser.parse_args(words)
    # The library says when it installs or compiles. A termination unwinds, which removes partial files.
    log, handler = logging.getLogger("prism"), logging.StreamHandler()
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    previous = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        return arguments.run(arguments) or 0
    except (PrismError, OSError) as error:
        print(f"prism: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    finally:
        log.removeHandler(handler)
        signal.signal(signal.SIGTERM, previous)


def _prepare_process() -> None:
    """Saves a fifth of the time for one frame, most of which goes on importing and exiting."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, and the cores are ours
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)  # or the interpreter searches all of numba for cycles as it ends
