"""What the video core's blocks pass to each other."""

from typing import Any

from amaranth import Cat, Value
from amaranth.lib import data, stream

from prism.fixed_point.formats import GAIN_BITS
from prism.hdl.host import plan_words, records
from prism.hdl.host.video import BANDS, BURST, MAX_SAMPLE_BITS, MAX_SIDE, SLOTS, WORD_BYTES, VideoFormat
from prism.hdl.layouts import struct

FRAME_BITS = 4  # a frame's number wraps, but never so far ahead of another's that their order is in doubt
SLOT_BITS = (SLOTS - 1).bit_length()

SIZE = data.StructLayout({"width": range(MAX_SIDE + 1), "height": range(MAX_SIDE + 1)})
CLUSTER = struct(plan_words.CLUSTER)
WORD = data.ArrayLayout(data.ArrayLayout(MAX_SAMPLE_BITS, BANDS), 2)

# So many words and one more, from a word of the plan or the ring.
BURSTS = stream.Signature(data.StructLayout({"index": plan_words.INDEX_BITS, "further": range(BURST)}))
WRITES = stream.Signature(data.StructLayout({"word": WORD, "strobes": WORD_BYTES}))
# `index` is where the word says that it belongs, if it is one of the plan's.
READ = data.StructLayout({"valid": 1, "failed": 1, "word": WORD, "index": plan_words.CHECK_BITS})
ANSWER = data.StructLayout({"valid": 1, "failed": 1})
PLAN_WORDS = stream.Signature(data.StructLayout({"bits": plan_words.PAYLOAD_BITS, "bad": 1}))
# From the dispatcher: fetch a cluster's history, and believe it if it is `warm`.
RECALL = data.StructLayout(
    {"valid": 1, "warm": 1} | {name: CLUSTER[name].shape for name in ("witnessed", "matches", "history")}
)
RECORDS = stream.Signature(records.RECORD_BITS, always_ready=True)


def pixel(video: VideoFormat) -> data.ArrayLayout:
    return data.ArrayLayout(video.sample_bits, BANDS)


def pixel_words(video: VideoFormat) -> stream.Signature:
    return stream.Signature(data.StructLayout({"pixels": data.ArrayLayout(pixel(video), 2), "bad": 1}))


def position(video: VideoFormat) -> data.StructLayout:
    """A row of the endless video."""
    return data.StructLayout({"row": video.row_bits, "frame": FRAME_BITS})


def scale(bits: int) -> data.StructLayout:
    """``common.model.Scale``, the gain, and the leading zeros of the spread, which say where its point is."""
    statistics = dict.fromkeys(("centre", "spread", "lowest", "highest"), bits)
    return data.StructLayout({**statistics, "gain": GAIN_BITS, "zeros": range(bits)})


def before(first: Any, second: Any) -> Value:
    """Whether one position comes before another."""
    return (first.as_value() - second.as_value())[len(first.as_value()) - 1]


def slot(frame: Value) -> Value:
    return frame[:SLOT_BITS]


def word_index(video: VideoFormat, frame: Value, row: Value, word: Value) -> Value:
    return Cat(_resized(word, video.word_bits), _resized(row, video.row_bits), slot(frame))


def _resized(value: Value, bits: int) -> Value:
    return Cat(value, *[0] * bits)[:bits]
