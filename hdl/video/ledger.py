"""What is known of each frame in the ring."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from prism.hdl.host.video import SLOTS, VideoFormat
from prism.hdl.video import layouts


class Ledger(wiring.Component):
    """Ports of ``SLOTS`` bits have one for each slot of the ring.

    A frame is *spoilt* when its pixels cannot be trusted, and *flagged* then or when a cluster is abandoned.
    It is *hopeless* when it is spoilt or past its deadline, so that no more time should go into it.
    It is *cold* when it has no history: the frame before it was flagged, or it opened under ``forgets``.
    """

    def __init__(self, video: VideoFormat) -> None:
        super().__init__({
            "now": In(32),
            "deadline": In(32),
            "opens": In(1),
            "opened": Out(layouts.FRAME_BITS),
            "sent": In(layouts.FRAME_BITS),
            "free": Out(1),
            "stored": In(layouts.position(video)),
            "ends": In(1),
            "last_rows": Out(video.row_bits).array(SLOTS),
            "spoils_newest": In(1),
            "spoils": In(SLOTS),
            "abandons": In(SLOTS),
            "spoilt": Out(SLOTS),
            "flagged": Out(SLOTS),
            "hopeless": Out(SLOTS),
            "forgets": In(1),
            "cold": Out(SLOTS),
            "missed": Out(1),  # pulses when a cluster is abandoned for its deadline
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        late, automatic = Signal(SLOTS), Signal()
        m.d.sync += [
            self.opened.eq(self.opened + self.opens),
            self.free.eq((self.opened - self.sent)[: layouts.FRAME_BITS] < SLOTS),
            automatic.eq(self.deadline == 0),
            self.hopeless.eq(late | self.spoilt),
            self.missed.eq((self.abandons & late).any()),
        ]
        due_next = self.now + self.deadline
        for slot, last_row in enumerate(self.last_rows):
            due, passes = Signal(32, name=f"due{slot}", reset_less=True), Signal(name=f"passes{slot}")
            ahead = [layouts.slot(self.opened) == (slot + frames) % SLOTS for frames in range(SLOTS)]
            spoils = self.spoils[slot] | self.spoils_newest & ahead[1]
            m.d.sync += [
                passes.eq(due == self.now),
                late[slot].eq(late[slot] | passes | automatic & self.opens & ahead[-1]),
                self.spoilt[slot].eq(self.spoilt[slot] | spoils),
                self.flagged[slot].eq(self.flagged[slot] | spoils | self.abandons[slot]),
                # While this slot is the next to open, the one before it holds a later frame than its own.
                self.cold[slot].eq(self.cold[slot] | self.flagged[slot - 1] & ~ahead[0]),
            ]
            with m.If(self.ends & (layouts.slot(self.stored.frame) == slot)):
                m.d.sync += last_row.eq(self.stored.row)
            with m.If(self.opens & ahead[0]):
                m.d.sync += [due.eq(due_next), last_row.eq(-1), self.cold[slot].eq(self.forgets)]
                m.d.sync += [
                    each.eq(0) for each in (passes, late[slot], self.spoilt[slot], self.flagged[slot])
                ]
        return m
