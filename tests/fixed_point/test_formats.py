"""What the model and the circuits both read, so that comparing the two cannot test it."""

import numpy as np
import pytest

import prism
from prism.common.constants import LABEL_SAMPLES, LABELS, LATTICE_VECTORS, LINES
from prism.fixed_point import tables
from prism.fixed_point.formats import edge_weights, formats, is_counts
from prism.golden.guidance import Guidance
from prism.hdl.host import records


@pytest.mark.parametrize("bits", range(3, 9))
def test_at_any_length_of_the_guide_a_slope_has_a_divisor_and_the_weights_fill_their_index(bits):
    settings = prism.Settings(guide_bits=bits, match_bits=2)
    assert formats(settings).slope_ridge > 0
    assert len(edge_weights(settings)) == 1 << formats(settings).edge_reach.bit_length()


def test_the_priors_saturate_at_the_widths_of_their_records():
    random, field, window = np.random.default_rng(0), (6, 7), (12, 14)
    quantised = tables.quantise(
        Guidance(
            nearness=np.linspace(0, 1, 42).reshape(field),
            lattice=np.zeros((LATTICE_VECTORS, 2)),
            labels=random.integers(0, LABELS, window),
            doubt=random.uniform(0, 9, window),
            penalty=random.uniform(0, 60, (*field, LABELS)),
            samples=np.zeros((LABELS, LABEL_SAMPLES, 2)),
            line=random.integers(0, LINES, field),
            normals=random.uniform(-1, 1, (LINES, 2)),
        )
    )
    for layout, table in (
        (records.SITE, quantised.sites),
        (records.SOURCE, quantised.sources),
        (records.NORMAL, quantised.normals),
    ):
        columns = table.reshape(-1, len(layout)).T
        stored = records.unpack(layout, records.pack(layout, *columns))
        np.testing.assert_array_equal(list(stored.values()), columns)


def test_only_integers_of_up_to_16_bits_enter_as_they_are():
    kinds = ["bool", "uint8", "int8", "uint16", ">i2", "float16", "int32", "uint64"]
    assert [kind for kind in kinds if is_counts(np.dtype(kind))] == ["uint8", "int8", "uint16", ">i2"]
