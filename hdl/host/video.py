"""The frames that a build of the video core takes, and how it keeps them in memory."""

from binascii import crc_hqx
from dataclasses import dataclass

from prism.common.errors import PrismError
from prism.common.settings import Settings

BANDS = 2
MIN_SIDE = 8
MAX_SIDE = 4096
MAX_SAMPLE_BITS = 16  # a sample's place in memory, so a bus word holds two pixels of both bands
SLOTS = 4  # frames in the ring
WORD_BYTES = 8
PAGE_BITS = 12  # the plan and the ring start on a 4 KB page, which no burst leaves
BURST = 16  # words at most
HISTORY_BITS = 18  # of a word's place in the history, which follows the ring
REACH = 4  # of the alignment, in pixels
OVERSCAN = REACH + 1  # rows and columns scanned beyond a window: the largest shift, and one for a gradient
OUTPUT_USER = {"start": 1, "estimate": BANDS, "flagged": 1}  # m_axis_tuser


@dataclass(frozen=True)
class VideoFormat:
    """The largest frame of a build, and its samples. Registers choose any smaller frame."""

    width: int = 640
    height: int = 512
    sample_bits: int = 14

    def __post_init__(self) -> None:
        check_size((self.height, self.width))
        if not 8 <= self.sample_bits <= MAX_SAMPLE_BITS:
            raise PrismError(
                f"the video core takes samples of 8 to {MAX_SAMPLE_BITS} bits, not {self.sample_bits}"
            )

    @property
    def word_bits(self) -> int:
        """Of a word's place in its row. Rows lie a power of two apart, so no address needs a product."""
        return (max(-(-self.width // 2), 2 * BURST) - 1).bit_length()

    @property
    def row_bits(self) -> int:
        return (self.height - 1).bit_length()

    @property
    def ring_bytes(self) -> int:
        return SLOTS * WORD_BYTES << self.word_bits + self.row_bits

    @property
    def buffer_bytes(self) -> int:
        return self.ring_bytes + (WORD_BYTES << HISTORY_BITS)

    @property
    def data_bits(self) -> int:
        """Of ``tdata``: both samples from the lowest bit up, padded to whole bytes."""
        return -(-BANDS * self.sample_bits // 8) * 8

    def takes(self, shape: tuple[int, ...]) -> bool:
        return MIN_SIDE <= shape[0] <= self.height and MIN_SIDE <= shape[1] <= self.width


def check_size(shape: tuple[int, ...]) -> None:
    if not MIN_SIDE <= min(shape) <= max(shape) <= MAX_SIDE:
        raise PrismError(
            f"the video core takes {MIN_SIDE} to {MAX_SIDE} pixels a side, not {shape[1]}×{shape[0]}"
        )


def runs_alone(settings: Settings, temporal: bool = False) -> bool:
    """Whether the core can do all that these settings ask, with no host in the frame loop."""
    needs_host = settings.needs_host or (temporal and settings.follow_motion)
    return not (needs_host or settings.as_published) and settings.runs == 1


def check_settings(settings: Settings, temporal: bool = False) -> None:
    if not runs_alone(settings, temporal):
        raise PrismError(
            "the video core has no host, so it takes no priors, host steps, motion or further runs; "
            "start from the realtime preset"
        )


def fingerprint(settings: Settings) -> int:
    """Sixteen bits that tell builds apart. The margin lives in the plan alone, and motion in the host."""
    built = {
        name: value for name, value in settings.stored().items() if name not in ("margin", "follow_motion")
    }
    return crc_hqx(repr(sorted(built.items())).encode(), 0)
