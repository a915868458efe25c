"""The virtual machine: native code for the arithmetic, and a walk over the control structure."""

import subprocess
import sys

import numpy as np
import pytest

import baton
from baton import relay
from baton.ir.meaning import MEANINGS
from baton.runtime.container import ADT, tuple_object
from baton.runtime.vm import Executable, VirtualMachine
from support.expressions import leaves
from support.language import assert_all_close, module, random_program, run, with_prelude

CPU = baton.cpu()
ROWS = np.arange(6, dtype="float32").reshape(3, 2)

LISTS = """
def @main(%list: List[int32], %step: int32) {
  let %raised = @map(fn (%x: int32) { %x + %step }, %list);
  (@sum(%raised), @rev(%raised), fn (%x: int32) { %step + %x })
}"""
CALLS = """
def @double(%x: Tensor[(3, 2), float32]) { %x + %x }
def @unused(%x: float32) { %x }
def @main(%a: Tensor[(3, 2), float32], %b: Tensor[(3, 2), float32], %c: float32) {
  (@double(%a) - %b, (%b * %c,))
}"""


def machine(mod, **options):
    return VirtualMachine(relay.vm.compile(mod, "llvm", **options), CPU)


def models_of(exe):
    return int(exe.stats.rpartition("Compiled models: ")[2])


def make_list(mod, elements):
    _, cons, nil = mod.get_type("List")
    made = ADT(nil.tag, [])
    for element in reversed(elements):
        made = ADT(cons.tag, [element, made])
    return made


def elements_of(value):
    found = []
    while len(value):
        head, value = value
        found.append(head.numpy().tolist())
    return found


@pytest.fixture(scope="module")
def lists():
    mod = with_prelude(LISTS)
    return mod, relay.vm.compile(mod, target="llvm")


@pytest.fixture(scope="module")
def calls():
    return relay.backend.vm.compile(module(CALLS), "llvm", params={"c": np.float32(2)})


def test_long_lists_closures_and_generic_functions_need_no_numpy(lists, monkeypatch):
    mod, exe = lists
    monkeypatch.delitem(MEANINGS, "add")
    total, reversed_, add = VirtualMachine(exe, [CPU]).run(make_list(mod, range(3000)), 2)
    assert total.numpy() == sum(range(2, 3002))
    assert isinstance(reversed_, ADT) and reversed_.tag == mod.get_type("List")[1].tag
    assert elements_of(reversed_) == list(range(3001, 1, -1))
    assert add(5).numpy() == 7
    # The three additions are one model.
    assert models_of(exe) == 1


def test_a_generic_function_can_be_invoked(lists):
    mod, exe = lists
    pairs = VirtualMachine(exe, CPU).invoke("rev", make_list(mod, [(1, 2.5), (3, 4.5)]))
    whole, real = pairs[0]
    assert (whole.dtype, real.dtype, whole.numpy(), real.numpy()) == ("int32", "float32", 3, 4.5)


def test_mutual_recursion_that_is_no_loop():
    mod = module("""
      def @up(%n: int) -> int { if (%n == 0) { 0 } else { @down(%n - 1) + %n } }
      def @down(%n: int) -> int { if (%n == 0) { 0 } else { @up(%n - 1) - %n } }
      def @main(%n: int) { @up(%n) }""")
    exe = relay.vm.compile(mod, "llvm")
    assert VirtualMachine(exe, CPU).run(2000).numpy() == 1000
    assert models_of(exe) == 4
    with pytest.raises(baton.UnsupportedError, match=r"relay\.vm"):
        relay.build(mod, "llvm")


def test_a_run_takes_in_loops_branches_calls_and_weights():
    mod = with_prelude("""
      def @halve(%x: float32) -> float32 { if (%x > 1f) { @halve(%x / 2f) } else { %x } }
      def @main(%list: List[Tensor[(1, 2), float32]], %w: Tensor[(3, 2), float32]) {
        @map(fn (%x: Tensor[(1, 2), float32]) {
          let %y = sum(nn.relu(nn.dense(%x, %w)));
          if (%y > 0f) { @halve(%y) } else { -1f }
        }, %list)
      }""")
    exe = relay.vm.compile(mod, "llvm", params={"w": ROWS})
    given = make_list(mod, [np.float32([[1, 2]]), np.float32([[-1, 0]])])
    assert elements_of(VirtualMachine(exe, CPU).run(given)) == [24 / 32, -1]
    assert models_of(exe) == 1 and "relay.if" not in exe.bytecode


def test_open_extents_in_a_list(tmp_path):
    mod = with_prelude("""
      def @main(%list: List[Tensor[(?, 2), float32]]) {
        @foldr1(fn (%a: Tensor[(?, 2), float32], %b: Tensor[(?, 2), float32]) {
          concatenate((%a, -%b), axis=0)
        }, %list)
      }""")
    relay.vm.compile(mod, "llvm").mod.export_library(tmp_path / "open.so")
    vm = VirtualMachine(baton.runtime.load_module(tmp_path / "open.so"), CPU)
    found = vm.run(make_list(mod, [ROWS, ROWS[:1], ROWS[1:]]))
    np.testing.assert_array_equal(found.numpy(), np.concatenate([ROWS, -ROWS[:1], ROWS[1:]]))
    with pytest.raises(baton.InputError, match="no clause of the match takes Nil"):
        vm.run(make_list(mod, []))
    with pytest.raises(baton.InputError, match=r"%list must be float32\[\?, 2\]"):
        vm.run(make_list(mod, [ROWS.T]))


def test_refs_must_evaluate_away():
    mod = with_prelude("""
      def @main(%list: List[int32]) {
        let %r = ref(%list); ref_write(%r, Cons(7, ref_read(%r))); ref_read(%r)
      }""")
    found = relay.create_executor("vm", mod).evaluate()(make_list(mod, [1]))
    assert elements_of(found) == [7, 1]
    kept = with_prelude("""
      def @main(%list: List[int32]) {
        let %r = ref(0); @map(fn (%x: int32) { ref_write(%r, %x) }, %list); ref_read(%r)
      }""")
    with pytest.raises(baton.UnsupportedError, match=r"refs.*debug"):
        relay.vm.compile(kept, "llvm")


def test_what_compiles_whole_is_one_model():
    mod = with_prelude("""
      def @count(%n: int, %total: int) -> int {
        if (%n == 0) { %total } else { @count(%n - 1, %total + %n) }
      }
      def @main(%n: int) { @count(%n, @sum(Cons(%n, Cons(1, Nil)))) }""")
    exe = relay.vm.compile(mod, "llvm")
    assert VirtualMachine(exe, CPU).run(10).numpy() == 66
    assert models_of(exe) == 1 and "call" not in exe.bytecode


def test_a_program_that_would_unfold_to_many_paths_stays_small():
    numbers = "".join(f"Cons({n}, " for n in range(10)) + "Nil" + ")" * 10
    mod = with_prelude(f"def @main(%n: int) {{ @sum(@filter(fn (%x) {{ %x > %n }}, {numbers})) }}")
    exe = relay.vm.compile(mod, "llvm")
    assert VirtualMachine(exe, CPU).run(5).numpy() == 30
    assert models_of(exe) == 2


def test_an_executable_describes_itself(calls):
    assert isinstance(calls, Executable) and calls.globals == ["double", "main"]
    assert calls.get_function_params("main") == ["a", "b"]
    assert "main(a, b)" in calls.bytecode and "double(x)" in calls.bytecode
    assert "Globals (2): double, main" in calls.stats
    with pytest.raises(ValueError, match="no function 'unused'"):
        calls.get_function_params("unused")


def test_inputs_and_outputs(calls):
    vm, ones = VirtualMachine(calls, CPU, "naive"), np.ones_like(ROWS)
    with pytest.raises(baton.InputError, match="'a' of main is not set"):
        vm.run()
    with pytest.raises(baton.InputError, match="call invoke_stateful first"):
        vm.get_outputs()
    wanted = [2 * ROWS - 1, 2 * ones]
    assert_all_close(leaves(vm.run(ones, a=baton.nd.array(ROWS), unknown=0)), wanted)
    vm.set_input("main", ROWS, given := ones.copy())
    given[...] = 0
    assert_all_close(leaves(vm.invoke("main")), wanted)
    vm.set_one_input("main", "a", ones)
    vm.set_one_input("main", 1, ROWS)
    assert vm.invoke_stateful("main") is None
    first, rest = vm.get_outputs()
    assert isinstance(first, baton.nd.NDArray) and rest.tag == 0
    assert_all_close([first.numpy(), rest[0].numpy()], [2 - ROWS, 2 * ROWS])
    vm.invoke_stateful("double", ROWS)
    assert_all_close(leaves(vm.get_outputs()), [2 * ROWS])
    assert [vm.get_input_index(name) for name in "abc"] == [0, 1, -1]
    assert vm.get_input_index("x", "double") == 0
    result = vm.benchmark(CPU, ROWS, ones, repeat=2, number=1)
    assert len(result.results) == 2 and result.mean > 0
    with pytest.raises(baton.InputError, match=r"main takes \(a, b\)"):
        vm.set_input("main", a=ROWS)
    with pytest.raises(baton.InputError, match="no input 2"):
        vm.set_one_input("main", 2, ROWS)
    for wrong in ((module(CALLS), CPU), (calls, "cpu"), (calls, []), (calls, CPU, 1)):
        with pytest.raises(TypeError):
            VirtualMachine(*wrong)


def test_outputs_in_place_and_the_older_ways_to_give_a_device(calls):
    late = VirtualMachine(calls)
    late.init([CPU])
    for vm in (late, VirtualMachine(calls, ctx=CPU)):
        vm.invoke_with_outputs("double", {"x": ROWS}, [place := baton.nd.empty((3, 2))])
        assert_all_close([place.numpy()], [2 * ROWS])
    with pytest.raises(baton.InputError, match=r"gives 1 result\(s\), not 0"):
        late.invoke_with_outputs("double", {"x": ROWS}, [])
    with pytest.raises(baton.UnsupportedError, match=r"no `[\w.]*Executable.primitive_ops`"):
        _ = calls.primitive_ops


@pytest.mark.parametrize(("offset", "value"), [(8, 1), (10, 8), (10, 99), (16, 0)])
def test_a_damaged_library_says_so(calls, tmp_path, offset, value):
    """The offsets are those of an entry's flags, compression and checksum."""
    calls.mod.export_library(path := tmp_path / "lib.so")
    content = bytearray(path.read_bytes())
    start = content.rindex(b"PK\1\2") + offset
    content[start : start + 2] = value, 0
    path.write_bytes(content)
    with pytest.raises(baton.ArtifactError, match="damaged"):
        baton.runtime.load_module(path)


def test_the_compiler_in_steps():
    mod = module("fn (%t: (int32, (float32,)), %w: float32) { (%t.0, %t.1.0 * %w, ()) }")
    compiler = relay.vm.VMCompiler()
    with pytest.raises(baton.OptionError, match="lower first"):
        compiler.codegen()
    compiler.set_params({"w": np.float32(3)})
    optimized, params = compiler.optimize(mod, target="llvm")
    assert len(optimized["main"].params) == 1 and params == {}
    relay.backend.te_compiler.get().clear()
    relay.backend.compile_engine.get().clear()
    compiler.lower(mod, "llvm")
    compiler.codegen()
    vm = VirtualMachine(compiler.get_exec(), CPU)
    for given in ((1, [2.0]), tuple_object([np.int32(1), tuple_object([np.float32(2)])])):
        assert leaves(vm.run(given)) == [1, 6]


def test_saving_and_loading(calls, lists, tmp_path):
    code, lib = calls.save()
    assert isinstance(code, bytearray) and isinstance(lib, baton.runtime.Module)
    lib.export_library(tmp_path / "lib.so")
    loaded = baton.runtime.load_module(tmp_path / "lib.so")
    for library in (lib, loaded):
        vm = VirtualMachine(Executable.load_exec(bytes(code), library), CPU)
        assert_all_close(leaves(vm.run(ROWS, ROWS)), [ROWS, 2 * ROWS])
        assert_all_close(leaves(vm.invoke("double", ROWS)), [2 * ROWS])
    with pytest.raises(baton.ArtifactError, match="not saved with this library"):
        Executable.load_exec(lists[1].save()[0], loaded)
    with pytest.raises(TypeError, match="bytes"):
        Executable.load_exec("text", loaded)
    loaded.description["programs"][0]["control"] = "AAAA"
    with pytest.raises(baton.ArtifactError, match="damaged"):
        VirtualMachine(loaded, CPU)


def test_a_library_runs_in_a_new_process(lists, tmp_path):
    mod, exe = lists
    exe.mod.export_library(tmp_path / "lists.so")
    script = """if True:
        import sys
        import baton
        from baton.runtime.vm import VirtualMachine
        ADT, (cons, nil) = baton.runtime.container.ADT, map(int, sys.argv[2:])
        vm = VirtualMachine(baton.runtime.load_module(sys.argv[1]), baton.cpu())
        total, raised, _ = vm.run(ADT(cons, [1, ADT(cons, [2, ADT(nil, [])])]), 10)
        print(total, raised[0], raised.tag == cons)"""
    tags = [str(each.tag) for each in mod.get_type("List")[1:]]
    command = [sys.executable, "-c", script, tmp_path / "lists.so", *tags]
    assert subprocess.check_output(command, text=True).split() == ["23", "12", "True"]


@pytest.mark.full
@pytest.mark.parametrize("seed", range(30))
def test_random_programs_agree_with_debug(seed):
    mod, args = random_program(seed)
    wanted = run(mod, *args)
    # A data type in the result keeps the program from being one graph.
    params = [relay.Var("p", each.type_annotation) for each in mod["main"].params]
    pair, key = mod.get_type("Stack")[2], relay.GlobalVar("inner")
    mod[key] = mod["main"]
    mod["main"] = relay.Function(params, pair(key(*params), params[0]))
    try:
        found, _ = machine(mod).run(*args)
    except baton.UnsupportedError as error:
        assert 'relay.create_executor("debug") can run it' in str(error)
    else:
        assert_all_close([found.numpy()], wanted)
