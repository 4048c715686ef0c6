"""The blocks against the papers' equations, and one contract for every variant."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional as F

from overflight.engine.networks import attention
from overflight.engine.networks.catalogue import build_network
from overflight.engine.networks.gla_unet import GlobalLocalAttention, ShallowFusion


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def settled(block):
    """With statistics that are not the identity, so that a missing normalisation shows."""
    for each in block.modules():
        if isinstance(each, nn.BatchNorm2d):
            each.running_mean.normal_()
            each.running_var.uniform_(0.5, 2)
    return block.eval().requires_grad_(False)


def dense(conv, vectors):
    """A 1×1 convolution as a product, over the first axis."""
    return torch.einsum("oc,c...->o...", conv.weight[:, :, 0, 0], vectors) + conv.bias.view(
        -1, *[1] * (vectors.ndim - 1)
    )


def coordinate_gates(block, x):
    height = x.shape[2]
    joined = torch.cat([x[0].mean(2), x[0].mean(1)], 1)
    conv, norm, _ = block.mix
    encoded = norm(conv(joined[None, :, :, None])).relu()[0, :, :, 0]
    rows, columns = dense(block.row_gate, encoded[:, :height]), dense(block.column_gate, encoded[:, height:])
    return torch.einsum("chw,ch,cw->chw", x[0], rows.sigmoid(), columns.sigmoid())[None]


@pytest.mark.parametrize(("name", "classes", "millions"), [("gla-unet", 8, 12.1), ("fem-deeplab", 21, 7.23)])
def test_parameters_are_within_a_tenth_of_the_papers(name, classes, millions):
    count = sum(each.numel() for each in build_network(name, classes, {}).parameters())
    assert count / 1e6 == pytest.approx(millions, rel=0.1)


def test_glam_follows_equations_1_to_10():
    block, x = settled(GlobalLocalAttention(16)), torch.randn(1, 16, 6, 9)
    a = block.local3[1](F.conv2d(x, block.local3[0].weight, padding=1))
    b = block.local1[1](F.conv2d(x, block.local1[0].weight))
    separable = F.conv2d(coordinate_gates(block.coordinates, x) + a + b, block.depthwise.weight, padding=1, groups=16)
    assert torch.allclose(block(x), block.pointwise[1](F.conv2d(separable, block.pointwise[0].weight)), atol=1e-5)


def test_slfm_is_a_softmax_weighted_sum_of_the_enlarged_scales():
    block = settled(ShallowFusion((4, 8, 12, 16), 8))
    levels = [torch.randn(1, 4 * (index + 1), 32 >> index, 48 >> index) for index in range(4)]
    aligned = [align(level) for align, level in zip(block.align, levels, strict=True)]
    gates = [dense(gate, level[0].mean((1, 2))).sigmoid() for gate, level in zip(block.gates, aligned, strict=True)]
    expected = 0
    for index, (level, weight) in enumerate(zip(aligned, torch.stack(gates).softmax(0), strict=True)):
        for _ in range(index):
            level = F.interpolate(level, scale_factor=2, mode="bilinear")
        expected = expected + level * weight[:, None, None]
    assert torch.allclose(block(levels), expected, atol=1e-5)


def test_se_follows_equations_5_to_7():
    block, x = settled(attention.SqueezeExcitation(16)), torch.randn(1, 16, 5, 7)
    scale = dense(block.gate[2], dense(block.gate[0], x[0].mean((1, 2))).relu()).sigmoid()
    assert torch.allclose(block(x), x * scale[:, None, None], atol=1e-6)


def test_fem_follows_equations_8_to_11():
    block, x = settled(attention.FeatureEnhancement(24)), torch.randn(1, 24, 15, 17)

    def branch(layers, *steps):
        y = x
        for layer, (rows, columns, dilation) in zip(layers, steps, strict=True):
            assert layer[0].weight.shape[2:] == (rows, columns)
            y = layer[1](F.conv2d(y, layer[0].weight, padding="same", dilation=dilation))
            y = y if layer is layers[-1] else y.relu()
        return y

    w1 = branch(block.near, (1, 1, 1), (3, 3, 1))
    w2 = branch(block.wide, (1, 1, 1), (1, 3, 1), (3, 1, 1), (3, 3, 5))
    w3 = branch(block.tall, (1, 1, 1), (3, 1, 1), (1, 3, 1), (3, 3, 5))
    assert torch.allclose(block(x), torch.cat([w1, w2, w3], 1) + branch([block.shortcut], (1, 1, 1)), atol=1e-5)


def test_mspa_stacks_its_groups_and_weights_them_by_a_softmax():
    block, x = settled(attention.PyramidAttention(16)), torch.randn(1, 16, 8, 12)
    groups, before = [], 0
    for conv, part in zip(block.convs, x.chunk(4, 1), strict=True):
        before = conv(part + before)
        groups.append(before)
    pyramids = [
        torch.cat(
            [F.adaptive_avg_pool2d(group, 1), F.adaptive_avg_pool2d(group, 2).flatten(2).mT.reshape(1, -1, 1, 1)], 1
        )
        for group in groups
    ]
    weights = torch.stack([block.gate(each) for each in pyramids]).softmax(0)
    assert torch.allclose(block(x), torch.cat(list(torch.stack(groups) * weights), 1), atol=1e-5)


def test_the_large_network_lines_its_tokens_up_with_the_pixels():
    network = build_network("dino-unet", 5, {}).eval()
    with torch.no_grad():
        levels = network.encode(torch.from_numpy(np.zeros((1, 64, 96, 3), np.uint8)))
        assert [level.shape[2:] for level in levels] == [(16, 24), (8, 12), (4, 6)]
        assert network.head(network.decode(levels)).shape == (1, 5, 16, 24)
