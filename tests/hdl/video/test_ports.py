from amaranth import Fragment, Module, Signal
from amaranth.hdl import _nir
from amaranth.hdl._ir import build_netlist
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

import prism
from prism.hdl.host.video import VideoFormat
from prism.hdl.video.core import VideoCore


def outputs_that_follow_an_input(component):
    ports = {name: getattr(component, name) for name in component.signature.members}
    netlist = build_netlist(Fragment.get(component, None), ports=[*ports.values()])

    def follows(net):
        if net.is_const or isinstance(cell := netlist.cells[net.cell], _nir.FlipFlop):
            return False
        return isinstance(cell, _nir.Top) or any(follows(source) for source, _ in cell.comb_edges_to(net.bit))

    return [name for name, nets in netlist.top.ports_o.items() if any(map(follows, nets))]


class Leaky(wiring.Component):
    ready: In(1)
    early: Out(1)
    late: Out(1)

    def elaborate(self, platform):
        m, full = Module(), Signal()
        m.d.sync += [full.eq(~self.ready), self.late.eq(self.ready)]
        m.d.comb += self.early.eq(~full | self.ready)
        return m


def test_no_output_follows_an_input_within_a_cycle():
    assert outputs_that_follow_an_input(Leaky()) == ["early"]
    assert outputs_that_follow_an_input(VideoCore(prism.Settings(), VideoFormat())) == []
