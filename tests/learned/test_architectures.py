"""Each architecture against what its paper states."""

import numpy as np
import pytest
import torch

from prism.learned import losses
from prism.learned.catalogue import ENLARGERS, FUSIONS, SCALES, Design
from prism.learned.layers import convolution
from prism.learned.networks import build, seeded
from prism.learned.quaternion import QuaternionConvolution
from prism.learned.rpt import RegionalPriorAttention
from prism.learned.tir_fill import EagNorm, GatedConvolution
from prism.learned.upsamplers import ZERO_INSERTION
from prism.learned.vgg import Vgg


def count(module):
    return sum(parameter.numel() for parameter in module.parameters() if parameter.requires_grad)


def noise(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


@pytest.mark.parametrize("size", ["small", "paper"])
@pytest.mark.parametrize("model, scale", [(model, scale) for model in ENLARGERS for scale in SCALES[model]])
def test_an_enlarger_takes_any_shape(model, scale, size):
    with torch.no_grad():
        network = build(Design(model, scale, "light" if (model, size) == ("rpt-sr", "paper") else size))
        assert network.eval()(noise(2, 3, 11, 5)).shape == (2, 1, 11 * scale, 5 * scale)


def test_the_fusion_networks_have_the_papers_parameter_counts():
    assert [round(count(build(Design(name, 2))), -2) for name in FUSIONS] == [20_800, 5_300, 19_800]


def test_a_quaternion_layer_has_a_quarter_of_the_weights():
    assert 4 * QuaternionConvolution(8, 32).weight.numel() == convolution(8, 32).weight.numel()
    with pytest.raises(ValueError, match="fours"):
        QuaternionConvolution(6, 8)


def test_a_quaternion_layer_multiplies_as_hamilton_did():
    layer = QuaternionConvolution(4, 4).requires_grad_(False)
    w, x = layer.weight[:, 0, 1, 1], noise(4)
    real, vector = w[0] * x[0] - w[1:] @ x[1:], w[0] * x[1:] + x[0] * w[1:] + torch.linalg.cross(w[1:], x[1:])
    torch.testing.assert_close(layer(x.reshape(1, 4, 1, 1)).ravel(), torch.cat([real[None], vector]))


@pytest.mark.parametrize("model", FUSIONS)
def test_fusion_is_a_weighted_mean_of_its_four_candidates(model, random_network):
    network, planes = random_network(model, 2), noise(1, 3, 10, 12)
    candidates = network.candidates(planes)
    np.testing.assert_array_equal(candidates[0, 2], ZERO_INSERTION["menon"](planes[0, 0].numpy()))
    torch.testing.assert_close(candidates[:, 3:], network.rlka(planes))
    weights, fused = network.weights(candidates), network(planes)[:, 0]
    torch.testing.assert_close(weights.sum(1), torch.ones(1, 20, 24))
    assert weights.std((2, 3)).min() > 0
    assert (fused >= candidates.amin(1) - 1e-5).all() and (fused <= candidates.amax(1) + 1e-5).all()


@pytest.mark.parametrize("model", ["rlka", "fusionnet"])
def test_a_convolutional_enlarger_sees_no_further_than_its_margin(model, random_network):
    network, planes = random_network(model, 2), noise(1, 3, 6, 64)
    changed = planes.clone()
    changed[0, 0, :, 0] = torch.nan  # which, unlike a small change, cannot fade on the way
    reached = network(changed).isnan().any(2).ravel().nonzero().max() // 2
    assert network.margin - 3 <= reached <= network.margin


def test_rpt_sr_has_the_papers_shape_and_nearly_its_parameter_count():
    with torch.device("meta"):
        network = build(Design("rpt-sr", 4, "paper"))
    assert count(network) == pytest.approx(25.83e6, rel=0.01)
    assert [[layer.window for layer in block.layers] for block in network.blocks] == [[8, 16, 16, 32]] * 4
    priors = [parameter for name, parameter in network.named_parameters() if "prior" in name]
    assert len(priors) == 16 and priors[0].shape == (1, 120, 16, 16)  # half the channels, for each window


def whole_frame(side):
    axis = (torch.arange(side) + 0.5) * 2 / side - 1
    return torch.stack(torch.meshgrid(axis, axis, indexing="xy"))[None]


def test_a_prior_starts_as_the_first_local_tokens_and_then_stays_with_its_place():
    layer, places = RegionalPriorAttention(8, 2, 2, window=32), whole_frame(128)
    local, prior = layer.dynamic_tokens(noise(1, 8, 128, 128), places).chunk(2, 2)
    assert local.shape == (1, 16, 4)
    torch.testing.assert_close(prior, local)
    corner = layer.dynamic_tokens(noise(1, 8, 32, 32, seed=1), places[:, :, :32, 96:])
    torch.testing.assert_close(corner[:, 0, 4:], prior[:, 3])
    assert not torch.allclose(corner[:, 0, :4], local[:, 3])


def test_windows_hear_of_each_other_through_the_tokens_alone():
    layer, places = RegionalPriorAttention(8, 2, 2, window=8).eval(), whole_frame(32)
    features = noise(1, 8, 32, 32).requires_grad_()

    def heard():
        return torch.autograd.grad(layer(features, places)[0, 0, 0, 0], features)[0][..., 16:, 16:].any()

    assert heard()
    layer.among_tokens = torch.nn.Identity()
    assert not heard()


def test_both_ways_to_attend_agree(random_network):
    transformer, tokens = random_network("rpt-sr", 2).blocks[0].layers[0].within_windows, noise(3, 9, 32)
    torch.testing.assert_close(transformer.train()(tokens), transformer.eval()(tokens))


def window_planes(side=32):
    hole = torch.zeros(1, 1, side, side)
    hole[..., 8:20, 10:24] = 1
    return torch.cat([noise(1, 2, side, side), hole, (noise(1, 1, side, side, seed=1) > 1) * (1 - hole)], 1)


def test_each_stage_of_tir_fill_changes_the_hole_alone(random_network):
    planes = window_planes()
    fills, hole = random_network("tir-fill", 1)(planes), planes[:, 2:3] > 0
    assert set(fills.edges[hole].tolist()) == {0, 1}
    for result, given in ((fills.edges, planes[:, 3:]), (fills.coarse, planes[:, :1])):
        assert result[~hole].equal(given[~hole])
    assert ((fills.refined != fills.coarse) == hole).all()


def test_the_papers_tir_fill_runs():
    with torch.no_grad():
        assert build(Design("tir-fill", 1, "paper"))(window_planes()).refined.shape == (1, 1, 32, 32)


def test_edges_set_the_weight_and_bias_of_each_pixel():
    norm, features, guide = EagNorm(4, 2), 5 + 3 * noise(1, 4, 6, 6), torch.zeros(1, 2, 6, 6)
    torch.nn.init.zeros_(norm.modulation.bias)
    guide[0, :, 2, 3] = 1
    normal = (features - features.mean((2, 3), True)) / features.std((2, 3), correction=0, keepdim=True)
    moved = (norm(features, guide) - normal).abs().amax(1)[0] > 1e-4
    assert moved.nonzero().tolist() == [[2, 3]]


def test_a_gated_convolution_is_swish_times_sigmoid():
    layer, features = GatedConvolution(2, 3), noise(1, 2, 5, 5)
    value = layer.feature(features)
    torch.testing.assert_close(layer(features), value * value.sigmoid() / (1 + (-layer.gate(features)).exp()))


def test_the_papers_vgg_layers_are_its_activations():
    with torch.device("meta"):
        layers = Vgg(19).features
    assert {type(layers[index]) for index in losses.PERCEPTUAL_LAYERS + losses.STYLE_LAYERS} == {
        torch.nn.ReLU
    }


def test_the_reconstruction_loss_exceeds_its_pixel_term_and_is_zero_for_the_truth():
    seeded(Design("rlka", 2), 0)
    vgg, truth, other = Vgg(19).requires_grad_(False), noise(1, 1, 32, 32), noise(1, 1, 32, 32, seed=1)
    assert losses.reconstruction(vgg, [truth], truth) == 0
    assert losses.reconstruction(vgg, [other], truth) > (other - truth).abs().mean() + 0.01


def test_style_ignores_where_things_are():
    features = noise(1, 3, 4, 4)
    torch.testing.assert_close(losses.gram(features), losses.gram(features.flip(2, 3)))


def test_each_hinge_loss_trains_only_its_own_side():
    critic, made = losses.PatchCritic(4), noise(2, 1, 32, 32).requires_grad_()
    generator, own = critic(made, noise(2, 1, 32, 32, seed=1))
    generator.backward()
    assert made.grad.any() and all(parameter.grad is None for parameter in critic.parameters())
    made.grad = None
    own.backward()
    assert made.grad is None and all(parameter.grad is not None for parameter in critic.parameters())
    assert own.item() == pytest.approx(2, abs=0.2)  # a critic that cannot tell them apart


def test_charbonnier_is_the_papers():
    assert losses.charbonnier(torch.tensor([0.0, 3.0]), torch.zeros(2)) == pytest.approx((1e-3 + 3) / 2)
