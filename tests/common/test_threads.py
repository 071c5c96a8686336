import multiprocessing
import subprocess
import sys
import threading
from itertools import count, islice

import numpy as np
import pytest

import prism
from prism.common.threads import at_once, ordered_map, thread_count


@pytest.fixture(autouse=True)
def two_threads(monkeypatch):
    monkeypatch.setenv("PRISM_THREADS", "2")


def table(rows):
    return list(ordered_map(lambda a: list(ordered_map(lambda b: a * b, range(5))), range(rows)))


def test_calls_overlap():
    meeting = threading.Barrier(2, timeout=30)
    assert sorted(at_once(meeting.wait, meeting.wait)) == [0, 1]


def test_nested_maps_keep_their_order_and_share_the_threads():
    assert table(40) == np.outer(range(40), range(5)).tolist()
    used = ordered_map(lambda _: at_once(*[threading.get_ident] * 9), range(40))
    assert len({thread for inner in used for thread in inner}) <= 2


def test_it_reads_only_as_far_ahead_as_the_threads_need():
    numbers = count()
    assert list(islice(ordered_map(abs, numbers, 2), 5)) == [0, 1, 2, 3, 4]
    assert next(numbers) == 7


def test_an_error_comes_in_its_turn():
    results = ordered_map(lambda number: 6 // number, [3, 2, 0, 1])
    assert [next(results), next(results)] == [2, 3]
    with pytest.raises(ZeroDivisionError):
        next(results)


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_gets_threads_of_its_own():
    expected = table(9)
    child = multiprocessing.get_context("fork").Process(target=lambda: sys.exit(table(9) != expected))
    child.start()
    child.join(30)
    child.kill()
    assert child.exitcode == 0


def test_a_thread_may_outlive_the_main_one():
    program = """if True:
        import threading
        from prism.common.threads import at_once
        threading.Thread(target=lambda: threading.main_thread().join() or print(at_once(int, str))).start()
    """
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[0, '']\n"


@pytest.mark.parametrize("text", ["0", "-1", "two"])
def test_a_bad_count_is_refused(monkeypatch, text):
    monkeypatch.setenv("PRISM_THREADS", text)
    with pytest.raises(prism.PrismError, match="PRISM_THREADS"):
        thread_count()


@pytest.mark.parametrize("preset", ["realtime", "best"])
def test_a_repair_does_not_depend_on_the_threads(monkeypatch, bands, preset):
    masks = np.zeros((2, 96, 112), bool)
    masks[0, 20:44, 20:50] = masks[0, 50:70, 40:60] = masks[1, 30:56, 44:70] = True
    corrector, results = prism.Corrector(*masks, preset=preset), []
    for threads in "125":
        monkeypatch.setenv("PRISM_THREADS", threads)
        results.append(corrector.pair(*bands()))
    assert np.array_equal(results[0], results[1]) and np.array_equal(results[0], results[2])
