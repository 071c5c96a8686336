import pytest
import torch

from prism.evaluate.scene import dual_band_scene
from prism.learned.catalogue import Design
from prism.learned.networks import seeded


@pytest.fixture(scope="package", autouse=True)
def one_thread():
    """Small tensors gain nothing from more, and on a busy machine threads wait for each other."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="package")
def scene():
    """A generated 640×512 frame of 16-bit counts, which no shipped network was trained on."""
    return dual_band_scene().truth


@pytest.fixture(scope="package")
def random_network():
    """Makes a small network with no layer left at zero, so that every one of them shows in the output."""

    def make(model, scale):
        network = seeded(Design(model, scale), 0).eval().requires_grad_(False)
        for parameter in network.parameters():
            if not parameter.any():
                parameter.normal_(0, 0.05)
        return network

    return make
