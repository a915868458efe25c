"""What crosses between PyTorch and Baton: shapes, numbers, strides, aliases and effects."""

import subprocess
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch import nn, randn
from torch.nn import functional

import baton
from baton.runtime import Model
from support.eager import assert_same, check, compiled

pytestmark = pytest.mark.full


def test_the_back_end_needs_no_import_and_says_nothing():
    code = """if True:
        import sys, torch
        f = torch.compile(lambda x: x * 2, backend="baton")
        assert "baton" in torch.compiler.list_backends()
        print(f(torch.ones(2)).tolist(), "baton.driver.pytorch.region" in sys.modules)"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("[2.0, 2.0] True\n", "")


def test_a_graph_break(compiles):
    class Branching(nn.Sequential):
        def forward(self, x):
            y = self[0](x).relu()
            return self[1](y) if x.sum() > 0 else y - 1

    check(Branching(nn.Linear(8, 8), nn.Linear(8, 3)), [torch.rand(2, 8)], [-torch.rand(2, 8)])
    assert len(compiles) == 3


def test_one_plan_serves_all_lengths(compiles):
    def f(x, y):
        return torch.cat([x, y]).reshape(-1).softmax(0) * x.shape[0], x.shape[0] + len(y)

    check(f, *([randn(n, 4), randn(n + 5, 4)] for n in (2, 3, 9, 40)), dynamic=True)
    assert [len(model._plans) for model in compiles] == [1]


def test_integers_that_decide_shapes_share_a_plan(compiles):
    def f(x, n):
        return x[:, :n] * torch.arange(n) + n

    check(f, *([randn(2, 50), n] for n in (3, 4, 17, 30)), dynamic=True)
    assert [len(model._plans) for model in compiles] == [1]


@pytest.mark.parametrize("dynamic", [None, True])
def test_numbers_that_change(dynamic):
    def f(x, n, scale):
        return (x + n) * scale + torch.ones(n + 9).sum(), n * 2, scale / 3, len(x) / 7

    calls = [(3, 0.5), (4, 0.25), (-5, 0.1), (-2, 3.0), (0, -1.0)]
    check(f, *([randn(n + 8), n, scale] for n, scale in calls), dynamic=dynamic)


def test_sizes_are_worked_out_in_doubles():
    def f(x):
        # In float32, 100 * 0.29 is not below 29.
        return x[..., : int(x.shape[-1] * 0.29)] + 1, functional.interpolate(x, scale_factor=2)

    check(f, *([randn(1, 2, n)] for n in (10, 100, 31)), dynamic=True)


def test_sizes_across_a_graph_break():
    def f(x):
        y = functional.avg_pool1d(x, 2)
        n = y.shape[-1]
        torch._dynamo.graph_break()
        return y.reshape(-1, n) + x[0, :, :n], n

    check(f, *([randn(1, 3, n)] for n in (8, 11, 30)), dynamic=True)


def test_shapes_and_numbers_from_data():
    def f(x):
        kept = x[x > 0]
        return kept * 2, kept.shape[0], x.argmax().item() + 1

    check(f, [randn(9)], [randn(9)], [-torch.rand(9)], fullgraph=True)


def test_a_condition_in_the_graph():
    def f(x):
        return torch.cond(x.sum() > 0, torch.sin, torch.cos, [x])

    check(f, [torch.rand(4)], [-torch.rand(4)], fullgraph=True)


def test_tensors_with_no_axes_or_no_elements():
    check(lambda x, y: (x + 1, y * x, y.sum()), [torch.tensor(2.0), randn(0, 3)])


def test_a_constant_in_the_code():
    check(lambda x: (x + torch.tensor([1.0, 2.0]), torch.tensor([3, 4])), [randn(2)])


def test_results_belong_to_the_caller():
    f = compiled(lambda x: (x.clone(), x + 1, x + 1, torch.ones(3)))
    results = [x := torch.zeros(3), *f(x), *f(x)]
    assert len({each.data_ptr() for each in results}) == len(results)
    results[4].add_(1)
    assert f(x)[3].tolist() == [1, 1, 1]


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_no_tensor_is_copied(layout, monkeypatch):
    run, addresses = Model.run, []

    def spy(model, inputs):
        outputs = run(model, inputs)
        addresses.extend(each.ctypes.data for each in (*inputs.values(), *outputs.values()))
        return outputs

    monkeypatch.setattr(Model, "run", spy)
    layer, x = nn.Conv2d(3, 4, 3), randn(2, 3, 8, 9).to(memory_format=layout)
    y = compiled(layer)(x)
    assert addresses == [x.data_ptr(), y.data_ptr()]
    assert y.stride() == layer(x).stride()
    assert_same(y, layer(x))


@pytest.mark.parametrize("dynamic", [False, True])
def test_inputs_with_any_strides(dynamic):
    x = randn(6, 8, 10)
    views = x.permute(2, 0, 1), x[1:, ::2, 3:], x[2:4], x[:, :1].expand(6, 5, 10)
    check(lambda x: x.cumsum(1) + 1, *([each] for each in views), dynamic=dynamic)


@pytest.mark.parametrize("dynamic", [False, True])
def test_results_have_eager_strides(dynamic):
    def f(x):
        y = x.permute(1, 2, 0) * 2
        return y, y[:, ::2], (x + 1).mT, x.sum(0).expand(5, -1, -1), *(x - 1).chunk(2, -1)

    found, wanted = compiled(f, dynamic=dynamic)(x := randn(3, 4, 6)), f(x)
    assert_same(found, wanted)
    assert [each.stride() for each in found] == [each.stride() for each in wanted]


def test_results_alias_as_in_eager_mode():
    x = torch.zeros(2, 3)
    same, row, y, column = compiled(lambda x: (x, x[1], (y := x + 1), y[:, 0]))(x)
    row.fill_(5)
    y.fill_(7)
    assert same is x
    assert x.tolist() == [[0, 0, 0], [5, 5, 5]]
    assert column.tolist() == [7, 7]


def test_mutated_inputs():
    def f(x, part, cache, at):
        x.mul_(2)
        cache[at] = part
        return x + cache.sum()

    def call(function):
        x, cache = torch.arange(6.0), torch.zeros(4, 3)
        return [function(x, x[:3], cache, torch.tensor(i)) for i in range(3)], x, cache

    assert_same(call(compiled(f)), call(f))


def test_strided_views_see_the_memory():
    x = randn(4, 6)
    check(lambda x: (x * 2).as_strided((2, 2), (1, 2), 1) + 1, [x], [x.t()])
    check(lambda x: x.as_strided((2, 2), (1, 2)) + 1, [x], [x.t()], [x[1:, ::2]])


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_other_floats(dtype):
    model = nn.Sequential(nn.Linear(16, 32), nn.GELU(), nn.LayerNorm(32)).to(dtype)
    check(model, [randn(4, 16, dtype=dtype)])


def test_autocast():
    with torch.autocast("cpu"):
        check(nn.Sequential(nn.Linear(16, 32), nn.ReLU()), [randn(4, 16)])


def test_complex_numbers():
    z = randn(3, 4, dtype=torch.complex64)
    check(lambda a, b: (a * b, torch.view_as_real(a) + 1), [z, z + 1], [z.t(), z.t() + 1])


def test_random_ops_follow_the_seed():
    def f(x):
        y = functional.dropout(x * 2, 0.5) + randn(x.shape)
        return y * torch.rand_like(y), torch.multinomial(y.softmax(-1), 1) + 1

    def draws(function):
        torch.manual_seed(1)
        return [function(torch.ones(n, 20)) for n in (4, 4, 5, 6)]

    assert_same(draws(compiled(f)), draws(f))


def test_attention_with_dropout_follows_the_seed():
    def f(x):
        return functional.scaled_dot_product_attention(x, x, x, dropout_p=0.5)

    x = randn(1, 2, 5, 8)
    with torch.random.fork_rng():
        wanted = f(x)
    assert_same(compiled(f)(x), wanted)


def test_gradients_are_left_to_pytorch(compiles):
    layer, x = nn.Linear(4, 2), randn(3, 4)
    with torch.enable_grad(), pytest.warns(UserWarning, match="needs gradients"):
        compiled(layer)(x).sum().backward()
    assert_same(layer.weight.grad, x.sum(0).expand(2, 4))
    assert not compiles


def test_grad_mode_alone_needs_no_gradients(compiles):
    frozen, layer = nn.Linear(4, 2).requires_grad_(False), nn.Linear(4, 2)

    def f(x):
        with torch.no_grad():
            return layer(x), layer.weight.t()

    with torch.enable_grad(), warnings.catch_warnings():
        warnings.filterwarnings("error", "Baton")
        check(frozen, [randn(3, 4)])
        check(f, [randn(3, 4)])
    assert len(compiles) == 2


def test_the_number_of_threads_is_pytorchs(compiles):
    f, before = compiled(lambda x: x + 1), torch.get_num_threads()
    try:
        for count in 1, 3:
            torch.set_num_threads(count)
            f(randn(3))
    finally:
        torch.set_num_threads(before)
    assert [model.threads for model in compiles] == [1, 3]


def test_pytorchs_threads_stop_spinning():
    layer, x, before = nn.Linear(1024, 1024), randn(1024, 1024), torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        f = compiled(layer)
        for _ in range(2):
            f(x.exp())
        start = time.process_time()
        time.sleep(0.1)
        assert time.process_time() - start < 0.005
        assert_same(f(x.exp()), layer(x.exp()))
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(before)


def test_calls_from_several_threads():
    layer, inputs = nn.Linear(64, 64).requires_grad_(False), list(randn(40, 8, 64))
    with ThreadPoolExecutor(4) as pool:
        assert_same(list(pool.map(compiled(layer), inputs)), list(map(layer, inputs)))


def test_an_assertion_is_checked():
    def f(x):
        torch._assert_async((x > 0).all(), "not positive")
        return x.log()

    check(f, [torch.ones(3)])
    with pytest.raises(RuntimeError, match="not positive"):
        compiled(f)(-torch.ones(3))


def test_an_index_out_of_range():
    with pytest.raises(baton.InputError, match="out of range"):
        compiled(nn.Embedding(5, 2))(torch.tensor([5]))


def test_options(compiles):
    check(lambda x: (x + 1).relu(), [randn(3)], options={"opt_level": 0})
    assert len(compiles[0]._plans[0].manifest.steps) > 1


@pytest.mark.parametrize(
    ("function", "device", "options", "message"),
    [
        (lambda x: torch.linalg.qr(x), "cpu", {}, "cannot export.*linalg_qr"),
        (lambda x: x.to(torch.float8_e4m3fn).float(), "cpu", {}, "Cast.*FLOAT8"),
        (lambda x: x + 1, "meta", {}, "must be on the CPU, not on meta"),
        (lambda x: x + 1, "cpu", {"options": {"fast": True}}, "takes the options.*'fast'"),
        (lambda x: x + 1, "cpu", {"mode": "max-autotune"}, "'max-autotune'"),
    ],
)
def test_refusals(function, device, options, message):
    with pytest.raises(RuntimeError, match=message):
        compiled(function, **options)(randn(3, 3, device=device))


def test_a_custom_op_is_refused_unless_it_is_left_to_pytorch():
    @torch.library.custom_op("test::twice", mutates_args=())
    def twice(x: torch.Tensor) -> torch.Tensor:
        return x * 2

    twice.register_fake(torch.empty_like)
    with pytest.raises(RuntimeError, match=r"UnsupportedError.*test\.twice"):
        compiled(lambda x: twice(x) + 1)(randn(3))
    eager = torch.compiler.disable(lambda x: twice(x))
    check(lambda x: eager(x.sin()) + 1, [randn(3)])
