import numpy as np
import pytest

from prism.constraints.floorplan import place_blocks, sites_of
from prism.constraints.targets import TARGETS


def chain(kinds):
    """A netlist in which each cell drives the next."""
    directions = {"I": "input", "O": "output"}
    return {
        "cells": {
            f"cell{k}": {
                "type": kind,
                "port_directions": directions,
                "connections": {"I": [k + 2], "O": [k + 3]},
            }
            for k, kind in enumerate(kinds)
        }
    }


@pytest.mark.parametrize(("target", "rams", "multipliers"), [("ecpix5", 208, 156), ("ecp5-45f", 108, 72)])
def test_the_sites_are_as_many_as_lattices_datasheet_gives(target, rams, multipliers):
    sites, _ = sites_of(TARGETS[target].chip)
    assert [len(each.names) for each in sites.values()] == [rams, multipliers]


def test_blocks_get_sites_of_their_own_and_connected_ones_lie_close():
    module = chain(["DP16KD", "TRELLIS_FF", "LUT4"] * 100 + ["MULT18X18D"])
    place_blocks(module, "LFE5U-45F", seed=1)
    *rams, multiplier = (
        cell["attributes"]["BEL"] for cell in module["cells"].values() if "attributes" in cell
    )
    sites = sites_of("LFE5U-45F")[0]["DP16KD"]
    assert len(set(rams)) == 100 and "MULT18" in multiplier
    places = sites.places[[sites.names.index(name) for name in rams]]
    in_order, shuffled = (
        np.abs(np.diff(each, axis=0)).sum() for each in (places, np.random.default_rng(0).permutation(places))
    )
    assert in_order < shuffled / 3


def test_too_many_blocks_are_left_for_nextpnr_to_refuse():
    module = chain(["MULT18X18D"] * 73)
    place_blocks(module, "LFE5U-45F", seed=1)
    assert not any("attributes" in cell for cell in module["cells"].values())
