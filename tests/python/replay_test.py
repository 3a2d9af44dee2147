"""A repeated call on tensors takes a short cut, which must follow everything that differs from the call before."""

import anydnn
import pytest
import torch
from torch.testing import assert_close


def test_a_repeated_call_reads_its_own_tensors_and_options():
    torch.manual_seed(0)
    for post_op, function in [("relu", torch.relu), ("tanh", torch.tanh)] * 2:
        for x in (torch.randn(3, 8), torch.randn(8, 3).t(), torch.randn(3, 9)[:, 1:], torch.randn(5, 8)):
            w, shortcut = torch.randn(4, 8), torch.randn(len(x), 4)
            assert_close(anydnn.linear(x, w, post_ops=[("add", shortcut), post_op]), function(x @ w.t() + shortcut))


def test_one_tensor_in_two_roles_is_not_taken_for_the_rule():
    a, b, out = torch.rand(3, 6).unbind()
    for first, second in [(a, a), (a, b), (b, a), (b, b)]:
        assert_close(anydnn.binary("sub", first, second), first - second)
        assert anydnn.binary("sub", first, second, out=out) is out
        assert_close(out, first - second)


def test_each_call_gets_a_result_of_its_own():
    first, second = (anydnn.eltwise("relu", torch.full((4,), value)) for value in (1.0, 2.0))
    assert (first.tolist(), second.tolist()) == ([1] * 4, [2] * 4)


def test_a_lazily_negated_tensor_is_refused_after_a_plain_one():
    x = torch.ones(4)
    anydnn.eltwise("abs", x)
    with pytest.raises(ValueError, match="lazily negated"):
        anydnn.eltwise("abs", x._neg_view())
