"""No sum overflows, whatever the pixels are. Each function takes a block's module, as in ``handshakes``."""

import re
from math import prod
from types import ModuleType

from amaranth import Mux, Value

from prism.common.constants import ALIGN_LEVELS, ALIGN_STRIDE, SCALE_STRIDE, WITNESSES
from prism.common.level import TILE, VOTES
from prism.common.plan import WINDOW_SIDE
from prism.common.settings import Settings
from prism.hdl.host.video import OVERSCAN, VideoFormat

from .proof import Proof

SETTINGS = Settings()


def exact(p: Proof, but: str) -> None:
    """No register of the block drops a bit that matters, but for those with these names."""
    checked = [fits for register, fits in p.narrowings() if not re.fullmatch(but, register.name)]
    for fits in checked:
        p.claim(fits)


def vote(module: ModuleType) -> Proof:
    """The 25 sums of 16 votes, each vote, and everything from there to the loads."""
    p = Proof(module.Vote(SETTINGS))
    exact(p, but=r"row|guide_steps_\d|total_\d_\d")  # one counts round, some saturate, and the rest are next
    narrowings = list(p.narrowings())
    for a in module.SIDE:
        count, reach = p.register(range(VOTES + 2)), 1 << len(p["votes_0_0"]) - 1
        p.m.d.sync += count.eq(Mux(p.named(f"own_copy_{a}")[-1], 0, count + (count <= VOTES)))
        for b in module.SIDE:
            total = p[f"total_{a}_{b}"]
            p.lemma((total >= -reach * count) & (total <= (reach - 1) * count), when=count <= VOTES)
            for fits in (fits for register, fits in narrowings if register is total):
                p.claim(fits, when=count < VOTES)
    return p


def search(module: ModuleType) -> Proof:
    """The cost of a candidate, from the differences to the sum of its terms."""
    p = Proof(module.Search(SETTINGS))
    # The hash wraps, and so may the offset of a candidate that is far outside the window and unusable.
    exact(p, but=r"bits|slot|dy|dx|square")
    return p


def slope(module: ModuleType) -> Proof:
    """The products, the energy and each step of the division."""
    p = Proof(module.Slope(SETTINGS))
    exact(p, but="")
    return p


def witnesses(module: ModuleType) -> Proof:
    """The four sums over a temporal cluster's witnesses, from one clearing to their last term."""
    bits, pixels = VideoFormat().sample_bits, WITNESSES * TILE * TILE
    p = Proof(block := module.Witnesses(bits, SETTINGS))
    # Of the changes, of the guide's, and of the distances between pixels and between tiles.
    terms = [
        (pixels, -(1 << bits), (1 << bits) - 1),
        (pixels, 0, (1 << SETTINGS.guide_bits) - 1),
        (pixels, 0, (2 << bits) - 1),
        (WITNESSES, 0, (2 * TILE * TILE << bits) - 1),
    ]
    narrowings, cleared = list(p.narrowings()), p.past(block.clear)
    for total, (most, least_term, greatest_term) in zip(p.named("total"), terms, strict=True):
        before = p.register(range(most + 2))
        count = Mux(cleared, 0, before + ((total != p.past(total)) & (before <= most)))
        p.m.d.sync += before.eq(count)
        p.lemma((total >= least_term * count) & (total <= greatest_term * count), when=count <= most)
        for fits in (fits for register, fits in narrowings if register is total):
            p.claim(fits, when=count < most)
    return p


def grows(p: Proof, memory: str, clearing: Value, step: int, additions: int) -> None:
    """Any word of the memory only grows, by ``step`` at most, over so many additions since it was cleared.

    A word is assumed not to be written again within four cycles, which is how far apart the samples are.
    """
    (port,) = p.part(memory)._write_ports
    at = p.free(len(port._addr))
    p.assume(at == p.past(at), when=p.past(1))
    hit, bound = port._en & (port._addr == at), p.register(range(step * (additions + 1) + 1))
    p.assume(~p.lately(hit, 3), when=hit)
    p.assume(bound <= step * (additions - 1), when=hit & ~clearing)
    with p.m.If(hit):
        p.m.d.sync += bound.eq(Mux(clearing, 0, bound + step))
    word = p.peek(memory, at)
    p.lemma(word <= bound)
    p.claim((word <= port._data) & (port._data <= word + step), when=hit & ~clearing)


def histogram(module: ModuleType) -> Proof:
    """A bin can count every sample of the largest window."""
    p = Proof(module.Rank(VideoFormat().sample_bits))
    grows(p, "counts", p.past(p["tallies_d2"]), 1, (WINDOW_SIDE // SCALE_STRIDE) ** 2)
    return p


def alignment(module: ModuleType) -> Proof:
    """The agreement over the largest window, in the first of the 15 like correlators."""
    p = Proof(module.Align(SETTINGS))
    places = prod(-(-(WINDOW_SIDE + OVERSCAN) // stride) for stride in ALIGN_STRIDE)
    grows(p, "sums0", p.past(p["clear_d1"]), 2 * ALIGN_LEVELS**2, places)
    return p
