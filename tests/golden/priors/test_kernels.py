"""Each quick stand-in against the library function that it stands in for."""

import numpy as np
import pytest
from scipy import ndimage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from prism.common.masks import box_around, places_of
from prism.golden.priors.neighbours import alike_within, components, nearest_within
from prism.golden.priors.window import nearest, quantile
from prism.golden.views import VIEWS


@pytest.fixture(params=range(4))
def random(request):
    return np.random.default_rng(request.param)


@pytest.mark.parametrize("count", [0, 1, 900])
def test_nearest_within(random, count):
    points, others = (random.uniform(-9, 60, (n, 4)) * (1, 1.5, 0.05, 0.05) for n in (400, count))
    distance, index = KDTree(others).query(points, distance_upper_bound=2.5)
    assert np.array_equal(nearest_within(points, others, 2.5), np.where(np.isfinite(distance), index, -1))


@pytest.mark.parametrize("count", [0, 1, 500])
def test_alike_within_and_components(random, count):
    places, turns = random.integers(-5, 70, (count, 2)).astype(float), random.uniform(0, 3, count)
    pairs = alike_within(places, np.column_stack([np.sin(turns), np.cos(turns)]), 5.0, np.cos(0.5))
    expected = [(a, b) for a, b in KDTree(places).query_pairs(5) if abs(turns[a] - turns[b]) <= 0.5]
    assert sorted(map(tuple, pairs.tolist())) == sorted(expected)
    graph = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(count, count))
    assert np.array_equal(components(pairs, count), connected_components(graph, directed=False)[1])


def test_nearest_known_pixel(random):
    known = np.ones((40, 50), bool)
    known[:25, 20:44] = random.random((25, 24)) < 0.02
    own, closest = nearest(known, ~known)
    assert np.array_equal(own.T, np.argwhere(~known)) and known[*closest].all()
    assert np.hypot(*(own - closest)) == pytest.approx(ndimage.distance_transform_edt(~known)[~known])


@pytest.mark.parametrize("count", [1, 2, 11, 1000])
def test_quantile(random, count):
    values, shares = random.normal(size=count), [0, 0.01, 0.5, 0.8, 1]
    assert [quantile(values, share) for share in shares] == pytest.approx(np.quantile(values, shares))


def test_places_and_box():
    mask = np.zeros((9, 12), bool)
    mask[1, 7] = mask[4, 3] = True
    assert places_of(mask).tolist() == [[1, 7], [4, 3]]
    assert box_around(mask, 2) == np.s_[0:7, 1:10]


@pytest.mark.parametrize("turn", [view.turn for view in VIEWS])
def test_places_in_a_turned_image(turn):
    image, rows, columns = np.arange(54).reshape(6, 9), np.array([0, 2, 5]), np.array([1, 4])
    assert np.array_equal(turn.places(image.shape, rows, columns), turn.planes(image)[rows][:, columns])
