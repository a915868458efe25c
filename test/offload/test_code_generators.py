"""Code generators that are registered as `relay.ext.NAME`, and what each may return."""

import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import baton
from baton import relay, te
from baton.contrib import graph_executor
from baton.errors import BackendError, UnsupportedError
from baton.passes.host.callbacks import CALLBACKS
from baton.relay import transform
from support.expressions import tensors
from support.partitions import module, region
from support.programs import assert_close, random

x, y = tensors(x=(2, 3), y=(2, 3))
X, Y = random(2, 3), np.arange(6, dtype="float32").reshape(2, 3)

PACKED = """
#include <tvm/runtime/c_runtime_api.h>
int SYMBOL(TVMValue *args, int *codes, int count, TVMValue *result, int *code, void *resource) {
  DLTensor *a = args[0].v_handle, *b = args[1].v_handle, *out = args[2].v_handle;
  if (count != 3 || codes[2] != kTVMDLTensorHandle || out->dtype.code != kDLFloat) return 1;
  if (((float *)b->data)[0] < 0) return 5;
  for (int i = 0; i < out->shape[0] * out->shape[1]; ++i)
    ((float *)out->data)[i] = ((float *)a->data)[i] - ((float *)b->data)[i];
  return 0;
}
"""
TYPED = """
#include <dlpack/dlpack.h>
#include <tvm/runtime/packed_func.h>
static int run(DLTensor *a, DLTensor *b, DLTensor *out) {
  for (int i = 0; i < 6; ++i)
    static_cast<float *>(out->data)[i] = ((float *)a->data)[i] - ((float *)b->data)[i];
  return 0;
}
TVM_DLL_EXPORT_TYPED_FUNC(SYMBOL, run);
"""


@pytest.fixture(autouse=True)
def forget_generators():
    before = set(CALLBACKS)
    yield
    for name in set(CALLBACKS) - before:
        if name.startswith("relay.ext.") and name != "relay.ext.ccompiler":
            del CALLBACKS[name]


def external(compiler, build=relay.subtract, symbol=None):
    a, b = tensors(a=(2, 3), b=(2, 3))
    function = relay.Function([a, b], build(a, b)).with_attr("Primitive", baton.tir.const(1))
    return function.with_attr({"Compiler": compiler, "global_symbol": symbol or f"{compiler}_0"})


def build(body, params=(x, y)):
    return relay.build(module(relay.Function(params, body)), "llvm")


def run(lib, second=Y):
    runner = graph_executor.GraphModule(lib["default"](baton.cpu()))
    runner.run(x=X, y=second)
    return [runner.get_output(i).numpy() for i in range(runner.get_num_outputs())]


def with_generator(generator):
    baton.register_func("relay.ext.mine", generator, override=True)
    return build(external("mine")(x, y))


def subtract(a, b, out):
    out.copyfrom(a.numpy() - b.numpy())


def from_python(function):
    return {function.attrs["global_symbol"]: subtract}


def from_te(function, name=None, shape=(2, 3), order=lambda a, b, out: [a, b, out]):
    a, b = te.placeholder(shape, name="a"), te.placeholder(shape, name="b")
    out = te.compute(shape, lambda i, j: a[i, j] - b[i, j])
    name = name or function.attrs.global_symbol
    return baton.build(te.create_schedule(out.op), order(a, b, out), "llvm", name=name)


def from_relay(function):
    return relay.build(baton.IRModule({"main": function}), "llvm")


def from_source(text, fmt="c"):
    def generate(function):
        symbol = function.attrs["global_symbol"]
        code = text.replace("SYMBOL", symbol)
        return baton.runtime._ffi_api.CSourceModuleCreate(code, fmt, [symbol], [])

    return generate


@pytest.mark.parametrize("level", [0, 3])
def test_a_generator_is_called_once_for_each_function_however_it_was_marked(level):
    seen = []

    @baton.register_func("relay.ext.mine")
    def generate(function):
        seen.append(function)
        return from_python(function)

    # The bodies add, so a result shows whose code has run.
    inline, key = external("mine", relay.add, "inline"), relay.GlobalVar("named")
    twice = inline(inline(-x, y), y)
    marked = region("mine", relay.add, key(twice, y), y)
    mod = baton.IRModule({key: external("mine", relay.add, "symbol")})
    mod["main"] = relay.Function([x, y], relay.reshape(marked, [6]))
    with baton.transform.PassContext(opt_level=level):
        (result,) = run(relay.build(transform.PartitionGraph()(mod), "llvm"))
    assert_close(result, (-X - Y - Y - Y - Y).ravel())
    symbols = sorted(each.attrs["global_symbol"] for each in seen)
    assert symbols == ["inline", "symbol", "tvmgen_default_mine_main_0"]
    for function in seen:
        assert "Compiler" not in function.attrs and function.attrs["Primitive"] == 1
        assert function.body.op.name == "add"
        assert function.body.checked_type == function.checked_type.ret_type == x.type_annotation


def test_an_inline_function_is_not_dissolved_into_its_neighbours():
    baton.register_func("relay.ext.mine", from_python)
    moving = external("mine", lambda a, b: relay.reshape(a, [2, 3]))
    mod = module(relay.Function([x, y], relay.abs(moving(relay.reshape(x, [2, 3]), y))))
    assert_close(baton.compile(mod).run({"x": X, "y": Y}).popitem()[1], np.abs(X - Y))
    assert_close(run(relay.build(transform.DefuseOps()(mod), "llvm"))[0], np.abs(X - Y))


@pytest.mark.parametrize("kind", ["graph", "vm"])
def test_the_executors_call_it(kind):
    baton.register_func("relay.ext.mine", from_python)
    mod = module(relay.Function([x, y], external("mine", relay.add)(x, y)))
    assert_close(relay.create_executor(kind, mod).evaluate()(X, Y).numpy(), X - Y)


def test_the_symbol_gets_an_output_for_every_result():
    def fill(a, b, *outputs):
        for number, output in enumerate(outputs):
            output.copyfrom(a.numpy() + number)

    def repeating(a, b):
        return relay.Tuple([total := a + b, relay.Tuple([total, a])])

    baton.register_func("relay.ext.mine", lambda function: fill)
    assert_close(
        np.stack(run(build(external("mine", repeating)(x, y)))), np.stack([X, X + 1, X + 2])
    )


def test_modules_are_exported_with_the_library(tmp_path):
    generators = {"te": from_te, "relay": from_relay, "c": from_source(PACKED)}
    generators["cpp"] = from_source(TYPED)
    for name, generator in generators.items():
        baton.register_func(f"relay.ext.{name}", generator)
    lib = build(relay.Tuple([external(name)(x, y) for name in [*generators, "ccompiler"]]))
    assert_close(np.stack(run(lib)), np.stack([X - Y] * 5))
    with pytest.raises(BackendError, match=r"cannot run c_0: .* status 5"):
        run(lib, Y - 1)

    lib.export_library(path := tmp_path / "lib.so")
    script = """
import sys, numpy, baton
x = numpy.full((2, 3), 5, "float32")
outputs = baton.runtime.load_module(sys.argv[1]).model.run({"x": x, "y": x - 3})
assert [each.tolist() for each in outputs.values()] == [[[3] * 3] * 2] * 5
assert "mlir" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, path], check=True)


def test_a_python_function_cannot_be_exported(tmp_path, monkeypatch):
    lib = with_generator(from_python)
    baton.register_func("relay.ext.outer", lambda function: lib)
    nesting = build(external("outer")(x, y))
    assert_close(run(nesting)[0], X - Y)
    for each in lib, lib.get_lib(), nesting:
        with pytest.raises(UnsupportedError, match=r"relay\.ext\.mine gave a Python function"):
            each.export_library(tmp_path / "lib.so")
    assert not list(tmp_path.iterdir())
    # As in another process.
    monkeypatch.setattr("baton.offload.generated._FUNCTIONS", {})
    with pytest.raises(BackendError, match="lives only in its own process"):
        run(lib)


def test_what_fails_only_when_it_runs():
    nothing = with_generator(lambda function: None)
    with pytest.raises(BackendError, match=r"mine_0: relay\.ext\.mine returned None"):
        run(nothing)
    returning = with_generator(lambda function: lambda a, b, out: a.numpy() - b.numpy())
    with pytest.raises(BackendError, match="must fill the outputs"):
        run(returning)


@pytest.mark.parametrize(
    ("generator", "message"),
    [
        (lambda f: 1 / 0, "mine cannot compile mine_0: ZeroDivisionError"),
        (lambda f: {"other": subtract}, "a dict, exports no function 'mine_0'"),
        (lambda f: "int main;", "a str, exports no function"),
        (lambda f: from_te(f, "other"), "exports 'other', not 'mine_0'"),
        (lambda f: from_te(f, shape=(3, 2)), r"takes \(float32 3x2, .* takes \(float32 2x3"),
        (lambda f: from_te(f, order=lambda a, b, out: [out, a, b]), "inputs before its outputs"),
        (from_source("int other(void) { return 0; }"), "exports no function 'mine_0'"),
        (from_source("int SYMBOL("), r"(?s)failed: .*code\.c"),
        (from_source("", "cu"), "not 'cu'"),
    ],
)
def test_a_module_that_does_not_fit_is_refused(generator, message):
    with pytest.raises(BackendError, match=message):
        with_generator(generator)


def test_a_missing_generator_or_c_compiler_is_an_error(monkeypatch):
    assert baton.get_global_func("relay.ext.absent", True) is None
    with pytest.raises(BackendError, match=r"register relay\.ext\.absent"):
        build(external("absent")(x, y))
    monkeypatch.setenv("CC", "no-such-compiler")
    with pytest.raises(BackendError, match="needs a compiler, and there is no 'no-such-compiler'"):
        with_generator(from_source(PACKED))


def test_ccompiler(monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")
    assert baton.get_global_func("relay.ext.ccompiler", True)
    scaled = region("ccompiler", lambda a, b, c: (a + b) * c - a, x, y, relay.const(Y))
    mod = transform.PartitionGraph()(module(relay.Function([x, y], relay.abs(scaled))))
    assert_close(run(relay.build(mod, "llvm"))[0], np.abs((X + Y) * Y - X))
    with pytest.raises(BackendError, match="only add, subtract, multiply, and not divide"):
        build(external("ccompiler", relay.divide)(x, y))


def test_relax_answers_for_its_own_prefix(monkeypatch):
    codegen = SimpleNamespace(code_generator={"mine": subtract}.get)
    monkeypatch.setitem(sys.modules, "baton.relax.backend.codegen", codegen)
    assert baton.get_global_func("relax.ext.mine") is subtract
    assert baton.get_global_func("relax.ext.other", True) is None


def test_the_example_annotator_marks_a_region_for_ccompiler():
    from baton.relay.testing import byoc

    body = relay.exp(x) + ((x + y) - y * y) * y
    mod = baton.IRModule.from_expr(byoc.CcompilerAnnotator().visit(relay.Function([x, y], body)))
    mod = transform.PartitionGraph()(mod)
    [marked] = (each for each in mod.functions.values() if each.attrs.get("Compiler"))
    assert relay.analysis.list_op_freqs(marked) == {"add": 1, "subtract": 1, "multiply": 1}
    found = relay.create_executor("graph", mod).evaluate()(X, Y)
    assert_close(found.numpy(), np.exp(X) + (X + Y - Y * Y) * Y)
