"""Whole models after anydnn.torch.convert: eager, compiled, captured and distributed."""

import copy

import anydnn.torch
import pytest
import torch
import torch.fx.experimental.proxy_tensor
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.image = nn.Sequential(
            nn.Conv2d(3, 8, 3, 2, 1),
            nn.BatchNorm2d(8),
            nn.ReLU(),
            nn.Conv2d(8, 8, 3, padding="same"),
            nn.GroupNorm(2, 8),
        )
        self.tokens = nn.Sequential(nn.LayerNorm(8), nn.Linear(8, 16), nn.RMSNorm(16))
        self.attend = nn.functional.scaled_dot_product_attention

    def forward(self, x):
        heads = self.tokens(self.image(x).flatten(2).transpose(1, 2)).unflatten(2, (2, 8)).transpose(1, 2)
        return self.attend(heads, heads, heads, is_causal=True).mean(2)


def converted(model):
    model = copy.deepcopy(model)
    model.attend = anydnn.torch.attention
    anydnn.torch.convert(model)
    return model


def assert_close(a, b):
    torch.testing.assert_close(a, b, atol=1e-4, rtol=1e-4)


def train(model, batches):
    optimizer = torch.optim.SGD(model.parameters(), 0.05)
    for x in batches:
        optimizer.zero_grad()
        model(x).square().mean().backward()
        optimizer.step()


def test_convert_reports_what_it_left_and_keeps_the_state():
    model = Model()
    keys = list(model.state_dict())
    report = anydnn.torch.convert(model)
    assert report.converted == ["image.0", "image.1", "image.4", "tokens.0", "tokens.1", "tokens.2"]
    assert report.left == {
        "image.2": "there is no substitute for ReLU",
        "image.3": "its padding is not a number of zeros",
    }
    assert list(model.state_dict()) == keys
    assert anydnn.torch.convert(model) == report
    assert anydnn.torch.convert(nn.Linear(2, 2).double()).left == {"": "its weight is torch.float64"}


def test_packed_weights_follow_every_change():
    theirs = Model().eval()
    model = converted(theirs)
    assert model.tokens[1].packed is not None
    x = torch.randn(2, 3, 8, 8)
    with torch.no_grad():
        assert_close(model(x), theirs(x))
        theirs.image[0].weight.mul_(-2)
        model.load_state_dict(theirs.state_dict())
        assert_close(model(x), theirs(x))
        torch.testing.assert_close(model.bfloat16()(x.bfloat16()).float(), theirs(x), atol=0.1, rtol=0.1)
        theirs.image[1].running_mean.add_(torch.arange(8) / 4)
        model.load_state_dict(theirs.state_dict())
        torch.testing.assert_close(model(x.bfloat16()).float(), theirs(x), atol=0.1, rtol=0.1)


@torch.no_grad()
def test_a_trace_of_inference_sees_the_operators():
    theirs = Model().eval()
    traced = torch.fx.experimental.proxy_tensor.make_fx(converted(theirs))(torch.randn(2, 3, 8, 8))
    x = torch.randn(2, 3, 8, 8)
    assert_close(traced(x), theirs(x))


@pytest.mark.parametrize("backend", [None, "aot_eager", "inductor"])
def test_training_follows_pytorch(backend):
    theirs = Model()
    model = converted(theirs)
    batches = [torch.randn(batch, 3, 8, 8).to(memory_format=torch.channels_last) for batch in (2, 3, 4)]
    train(torch.compile(model, backend=backend, fullgraph=True) if backend else model, batches)
    train(theirs, batches)
    assert_close(model.state_dict(), theirs.state_dict())


def test_autocast_lowers_the_products():
    with torch.autocast("cpu", torch.bfloat16):
        assert converted(Model())(torch.randn(2, 3, 8, 8)).dtype == torch.bfloat16


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
@torch.no_grad()
def test_a_cuda_graph_replays_on_new_data():
    theirs = Model().eval().cuda()
    model = converted(theirs)
    x = torch.zeros(2, 3, 8, 8, device="cuda")
    model(x)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = model(x)
    x.normal_()
    theirs.image[0].weight.data.mul_(-2)
    model.load_state_dict(theirs.state_dict())
    model.eval()
    graph.replay()
    torch.testing.assert_close(y, theirs(x), atol=1e-2, rtol=1e-2)


def train_one_rank(rank, folder):
    torch.distributed.init_process_group("gloo", init_method=f"file://{folder}/store", rank=rank, world_size=2)
    models = [Model(), converted(Model())]
    batches = torch.randn(3, 2, 3, 8, 8, generator=torch.Generator().manual_seed(rank))
    for model in models:
        train(nn.parallel.DistributedDataParallel(model), batches)
    torch.save([dict(model.named_parameters()) for model in models], f"{folder}/{rank}.pt")
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()


def test_two_processes_train_one_model(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torch.multiprocessing.spawn(train_one_rank, args=(tmp_path,), nprocs=2)
    (theirs, first), (_, second) = (torch.load(tmp_path / f"{rank}.pt") for rank in range(2))
    torch.testing.assert_close(first, second, atol=0, rtol=0)
    assert_close(first, theirs)
    assert not torch.equal(first["tokens.1.weight"], Model().tokens[1].weight)
