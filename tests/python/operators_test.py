"""The operators of anydnn.torch against PyTorch's own, forward and backward, on seeded random layers."""

import random

import anydnn.torch as ours
import pytest
import torch
import torch.nn.functional as F

DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")),
]
TOLERANCES = {torch.float32: 2e-5, torch.float16: 4e-3, torch.bfloat16: 3e-2}


class Layer:
    """Draws the tensors of one case."""

    def __init__(self, seed, device):
        torch.manual_seed(seed)
        self.draw = random.Random(seed)
        self.device = device
        self.dtype = self.draw.choice([torch.float32, *TOLERANCES])
        self.batch = self.draw.choice([0, 1, 2, 2, 3, 3])

    def dense(self, *shape):
        return torch.randn(shape, dtype=self.dtype, device=self.device)

    def tensor(self, *shape):
        """Returns one that may be sliced, or have its axes in any order."""
        order = list(range(len(shape)))
        if self.draw.random() < 0.6:
            self.draw.shuffle(order)
        step = self.draw.choice([1, 1, 2])
        whole = self.dense(*(shape[axis] * step + step - 1 for axis in order))
        return whole[(slice(step - 1, None, step),) * len(shape)].permute([order.index(i) for i in range(len(shape))])

    def maybe(self, tensor):
        return tensor if self.draw.random() < 0.7 else None

    def check(self, function, reference, *tensors):
        """The reference runs on the same values in float64."""
        inputs = [None if t is None else t.detach().requires_grad_() for t in tensors]
        wide = [None if t is None else t.detach().double().contiguous().requires_grad_() for t in tensors]
        got, expected = function(*inputs), reference(*wide)
        gradient = self.tensor(*got.shape) if self.draw.random() < 0.7 else self.dense(1).expand(got.shape)
        got.backward(gradient)
        expected.backward(gradient.double())
        assert got.dtype == self.dtype
        for a, b in [(got, expected), *((t.grad, w.grad) for t, w in zip(inputs, wide, strict=True) if t is not None)]:
            b = torch.zeros_like(a, dtype=torch.float64) if b is None else b
            bound = TOLERANCES[self.dtype] * (1 + (b.abs().max().item() if b.numel() else 0))
            torch.testing.assert_close(a.double(), b, atol=bound, rtol=0)


@pytest.fixture(params=range(25))
def seed(request):
    return request.param


@pytest.fixture(params=DEVICES)
def layer(request, seed):
    return Layer(seed, request.param)


def test_convolution(layer):
    axes, groups = layer.draw.randint(1, 3), layer.draw.choice([1, 1, 2, 5])
    inputs, outputs = layer.draw.randint(1, 9), layer.draw.randint(1, 9)
    kernel, stride, dilation, padding = ([layer.draw.randint(1, 3) for _ in range(axes)] for _ in range(4))
    options = stride, [pad - 1 for pad in padding], dilation, groups
    theirs = [F.conv1d, F.conv2d, F.conv3d][axes - 1]
    layer.check(
        lambda *t: ours.convolution(*t, *options),
        lambda *t: theirs(*t, *options),
        layer.tensor(layer.batch, groups * inputs, *(layer.draw.randint(7, 10) for _ in range(axes))),
        layer.tensor(groups * outputs, inputs, *kernel),
        layer.maybe(layer.tensor(groups * outputs)),
    )


def test_linear(layer):
    inputs, outputs = layer.draw.randint(1, 70), layer.draw.randint(1, 70)
    leading = [layer.batch, 5, 3][: layer.draw.randint(0, 3)]
    layer.check(
        ours.linear,
        F.linear,
        layer.tensor(*leading, inputs),
        layer.tensor(outputs, inputs),
        layer.maybe(layer.tensor(outputs)),
    )


def test_attention(layer):
    queries, keys, size = (layer.draw.randint(1, 40) for _ in range(3))
    options = layer.draw.choice(
        [{}, {"is_causal": True}, {"scale": 0.3}, {"attn_mask": torch.arange(keys, device=layer.device)[None] % 3 == 0}]
    )
    layer.check(
        lambda *t: ours.attention(*t, **options),
        lambda *t: F.scaled_dot_product_attention(*t, **options, enable_gqa=True),
        layer.tensor(layer.batch, 4, queries, size),
        *(layer.tensor(layer.batch, heads, keys, size) for heads in [layer.draw.choice([1, 2, 4])] * 2),
    )


def test_normalizations(layer):
    x = layer.tensor(layer.batch, 6, 7, 6)
    weight, bias = layer.dense(6), layer.maybe(layer.dense(6))
    layer.check(ours.layer_norm, lambda x, *t: F.layer_norm(x, [6], *t), x, weight, bias)
    layer.check(lambda *t: ours.rms_norm(*t, 1e-3), lambda x, w: F.rms_norm(x, [6], w, 1e-3), x, layer.maybe(weight))
    layer.check(
        lambda x, *t: ours.group_norm(x, 2, *t), lambda x, *t: F.group_norm(x, 2, *t), x, weight, layer.dense(6)
    )
    training = layer.draw.random() < 0.5
    running = [layer.dense(6).float().abs() + 1 for _ in range(2)]
    wide = [each.double() for each in running]
    layer.check(
        lambda x, *t: ours.batch_norm(x, *running, *t, training),
        lambda x, *t: F.batch_norm(x, *wide, *t, training),
        x,
        weight,
        bias,
    )
    torch.testing.assert_close(running, [each.float() for each in wide])


def test_a_mask_gets_no_silent_gradient():
    x = torch.randn(1, 1, 3, 4)
    with pytest.raises(NotImplementedError, match="attn_mask"):
        ours.attention(x, x, x, torch.zeros(3, 3, requires_grad=True)).sum().backward()
