"""The ``board`` engine: a frame's clusters through an FPGA on a serial port."""

from collections.abc import Callable, Sequence

from prism.common import extras
from prism.common.errors import PrismError
from prism.common.frame import Paste
from prism.common.model import Job
from prism.common.settings import Settings
from prism.hdl.host.link import BAUD, Link

TIMEOUT_SECONDS = 5  # of silence; a run takes milliseconds


def fill(
    work: Sequence[tuple[Job, Paste]],
    settings: Settings,
    keys: Sequence[int],
    port: str,
    progress: Callable[[int, int], None] | None = None,
) -> None:
    extras.require("board", "the board engine")
    import serial

    try:
        with serial.Serial(port, BAUD, timeout=TIMEOUT_SECONDS, exclusive=True) as connection:
            link = Link(connection, settings)
            for done, (job, paste) in enumerate(work, 1):
                paste(link.fill(job, keys))
                if progress:
                    progress(done, len(work))
    except (PrismError, serial.SerialException) as error:
        raise PrismError(f"{port}: {error}") from error
