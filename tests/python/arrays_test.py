"""The functions on NumPy arrays and plain tensors, against PyTorch."""

import threading

import anydnn
import numpy as np
import pytest
import torch
import torch.nn.functional as F


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, dtype=np.float32)


def assert_same(ours, theirs):
    assert isinstance(ours, np.ndarray)
    torch.testing.assert_close(torch.from_numpy(ours), theirs, atol=2e-5, rtol=2e-5)


T = torch.from_numpy


def test_a_convolution_fuses_its_post_ops_and_keeps_channels_last():
    x, w, b = normal(2, 9, 9, 6).transpose(0, 3, 1, 2), normal(8, 3, 3, 3), normal(8)
    residual = normal(2, 8, 5, 5)
    y = anydnn.convolution(x, w, b, 2, 1, groups=2, post_ops=[("add", residual), "swish", ("clip", -0.2, 3)])
    assert_same(y, F.silu(F.conv2d(T(x), T(w), T(b), 2, 1, groups=2) + T(residual)).clamp(-0.2, 3))
    assert y.strides[1] == 4


def test_products_broadcast_and_read_any_strides():
    a, b = normal(3, 1, 10, 14)[..., ::2, ::2], normal(4, 6, 7).transpose(0, 2, 1)
    assert_same(anydnn.matmul(a, b, normal(6)), T(a) @ T(b) + T(normal(6)))
    assert_same(anydnn.linear(normal(7), normal(5, 7), post_ops="relu"), F.relu(T(normal(5, 7)) @ T(normal(7))))
    assert_same(anydnn.matmul(normal(3, 0), normal(0, 4)), torch.zeros(3, 4))
    wide = np.broadcast_to(normal(1, 7), (5, 7))
    assert_same(anydnn.linear(wide, normal(2, 7)), F.linear(T(wide.copy()), T(normal(2, 7))))


def test_the_other_primitives():
    x, scale, shift = normal(2, 6, 5, 8), normal(6), normal(6, seed=1)
    assert_same(anydnn.eltwise("gelu_erf", x), F.gelu(T(x)))
    assert_same(anydnn.binary("max", x[0, 0], x), torch.maximum(T(x[0, 0]), T(x)))
    assert_same(anydnn.softmax(x, -2, log=True), F.log_softmax(T(x), -2))
    assert_same(anydnn.pooling("max", x, 3, 2, 1), F.max_pool2d(T(x), 3, 2, 1))
    assert_same(anydnn.reduction("mean", x, (0, -1)), T(x).mean((0, -1), keepdim=True))
    assert_same(anydnn.reduction("sum", x[:1], 0), T(x[:1]))
    assert_same(anydnn.layer_norm(x, normal(8)), F.layer_norm(T(x), [8], T(normal(8))))
    assert_same(anydnn.rms_norm(x[0, 0, 0]), F.rms_norm(T(x[0, 0, 0]), [8], eps=1e-5))
    assert_same(anydnn.group_norm(x, 3, scale, shift), F.group_norm(T(x), 3, T(scale), T(shift)))
    assert_same(anydnn.batch_norm(x, shift, scale**2), F.batch_norm(T(x), T(shift), T(scale**2)))


def test_attention_ignores_a_cache_past_its_length():
    q, k, v = normal(1, 4, 1, 8), normal(1, 2, 20, 8), normal(1, 2, 20, 8, seed=1)
    expected = F.scaled_dot_product_attention(T(q), T(k[:, :, :7]), T(v[:, :, :7]), enable_gqa=True)
    k[:, :, 7:] = np.nan
    assert_same(anydnn.attention(q, k, v, causal="bottom_right", key_lengths=np.array([7], np.int32)), expected)


def test_out_is_written_in_place_and_nowhere_else():
    whole = np.full((4, 10), 7, np.float32)
    part = whole[:, 2:5]
    assert anydnn.linear(normal(4, 6), normal(3, 6), out=part) is part
    assert_same(part, F.linear(T(normal(4, 6)), T(normal(3, 6))))
    assert (np.delete(whole, [2, 3, 4], axis=1) == 7).all()


def test_packed_weights_serve_any_size():
    w, filters = normal(70, 33), normal(12, 2, 3, 3)
    packed = anydnn.pack(anydnn.linear, normal(2, 40, 33), w)
    for x in (normal(33), normal(2, 5, 33)):
        assert_same(anydnn.linear(x, packed), F.linear(T(x), T(w)))
    packed = anydnn.pack(anydnn.convolution, normal(1, 6, 9, 9), filters, groups=3)
    x = normal(2, 6, 5, 4)
    assert_same(anydnn.convolution(x, packed, groups=3), F.conv2d(T(x), T(filters), groups=3))
    with pytest.raises(ValueError, match="weights is"):
        anydnn.convolution(x, packed._replace(storage=packed.storage[:9]), groups=3)


def test_packed_weights_may_have_gaps():
    # cuda:wgmma asks for such a layout, in which each tap starts at a line of the cache.
    x, filters = normal(2, 5, 6, 6), normal(4, 5, 3, 3)
    storage = np.full((4, 3, 3, 8), np.nan, np.float32)
    storage[..., :5] = filters.transpose(0, 2, 3, 1)
    packed = anydnn.PackedWeights(storage.ravel(), filters.shape, "72x1x24x8")
    assert_same(anydnn.convolution(x, packed), F.conv2d(T(x), T(filters)))


def test_candidates_have_scores_or_reasons_and_run_nothing():
    out = np.zeros((1, 4, 6, 6), np.float32)
    found = anydnn.candidates(anydnn.convolution, normal(1, 4, 8, 8), normal(4, 4, 3, 3), out=out)
    assert found[0].name.startswith("cpu:") and found[0].score_us > 0 and not found[0].reason
    assert found[-1].reason and not out.any()


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda x: anydnn.eltwise("relu", x.astype(np.int64)), TypeError, "src is int64"),
        (lambda x: anydnn.eltwise("relu", x.astype(np.complex64)), TypeError, "src is complex64"),
        (lambda x: anydnn.eltwise("relu", x.tolist()), TypeError, "src is a list"),
        (lambda x: anydnn.eltwise("relu", x[::-1]), ValueError, "src: .*negative stride"),
        (lambda x: anydnn.eltwise("reul", x), ValueError, "eltwise_reul"),
        (lambda x: anydnn.eltwise("relu", x, post_ops=["add"]), TypeError, "operand0"),
        (lambda x: anydnn.eltwise("relu", x, out=read_only(x.copy())), TypeError, "dst is no writable"),
        (lambda x: anydnn.eltwise("relu", x, out=x[:2]), ValueError, "out has the shape"),
        (lambda x: anydnn.eltwise("relu", torch.empty(3, device="meta")), ValueError, "src is .* on meta"),
        (
            lambda x: anydnn.eltwise("relu", T(x), out=torch.zeros(1).expand(4, 4)),
            ValueError,
            "DST .*two results in one place",
        ),
        (lambda x: anydnn.linear(T(x), T(x).to_sparse()), ValueError, "weights is torch.sparse_coo"),
        (lambda x: anydnn.matmul(x, x, out=x), ValueError, "overlaps"),
        (lambda x: anydnn.matmul(x, x[:3]), ValueError, "do not agree in K"),
        (lambda x: anydnn.matmul(x.astype(np.float16), x), NotImplementedError, "src is f16 and weights are f32"),
        (lambda x: anydnn.layer_norm(x, x[:, 0]), ValueError, "scale is"),
        (lambda x: anydnn.group_norm(x, 2, x[0, :3]), ValueError, "scale is"),
        (lambda x: anydnn.convolution(x[None], x[None], stride=0), ValueError, "stride is 0"),
        (lambda x: anydnn.softmax(x, 2), ValueError, "axis is 2"),
    ],
)
def test_a_bad_call_names_its_fault_and_changes_nothing(call, error, text):
    x = normal(4, 4)
    with pytest.raises(error, match=text):
        call(x)
    assert (x == normal(4, 4)).all()


def test_threads_share_an_operation():
    results = {}

    def work(rows):
        results[rows] = [anydnn.linear(normal(rows, 64), normal(32, 64)) for _ in range(50)][-1]

    threads = [threading.Thread(target=work, args=(rows,)) for rows in range(1, 7)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for rows in range(1, 7):
        assert_same(results[rows], F.linear(T(normal(rows, 64)), T(normal(32, 64))))
