import numpy as np
import pytest

import prism
from prism.common.plan import make_plan
from prism.hdl.host import packing, records


def test_a_cluster_fits_up_to_the_last_run_that_the_engine_lists(monkeypatch):
    settings, dead = prism.Settings(), np.zeros((80, 90), bool)
    dead[20:60, 20:27] = dead[20:60, 58:66] = dead[53:60, 20:66] = True
    (cluster,) = make_plan(dead, settings).clusters
    tags = [record % (1 << records.TAG_BITS) for record in packing.plan_records(cluster.levels)]
    monkeypatch.setattr(records, "RUNS", tags.count(records.Tag.RUN))
    packing.check_fits(cluster, settings)
    monkeypatch.setattr(records, "RUNS", records.RUNS - 1)
    with pytest.raises(prism.PrismError, match="row 20, column 20 is too ragged"):
        packing.check_fits(cluster, settings)
