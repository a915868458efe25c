"""`debug` runs the whole language, and the others whatever is first-order once evaluated."""

import pytest

import baton
from baton import relay
from support.language import module, run, with_gradient

COLLATZ = """
def @steps(%n: int, %count: int) -> int {
  if (%n == 1) { %count }
  else if (floor_mod(%n, 2) == 0) { @steps(%n / 2, %count + 1) }
  else if (%n > 1000000) { -1 }
  else { @steps(3 * %n + 1, %count + 1) }
}
def @main(%n: int) { @steps(%n, 0) }"""
PARITY = """
def @even(%n: int) -> bool { if (%n == 0) { True } else { @odd(%n - 1) } }
def @odd(%n: int) -> bool { if (%n == 0) { False } else { @even(%n - 1) } }
def @main(%n: int) { @odd(%n) }"""
POWER = """
def @power(%x: int, %n: int) -> int { if (%n == 0) { 1 } else { %x * @power(%x, %n - 1) } }
def @main(%x: int) { @power(%x, 3) }"""
COUNTER = """
def @twice[A](%f: fn (A) -> A, %x: A) { %f(%f(%x)) }
def @same[A](%x: A) { %x }
def @main(%n: int) {
  let %r = ref(%n);
  @twice(fn (%u: ()) { ref_write(%r, ref_read(%r) + 1) }, ());
  if (%n > 0) { ref_write(%r, ref_read(%r) * 2) } else { () };
  @twice(@same, ref_read(%r))
}"""
SUM = "def @main(%n: int) -> int { if (%n == 0) { 0 } else { %n + @main(%n - 1) } }"
LOOP_WITH_REF = """fn (%n: int) {
  let %r = ref(0);
  let %loop = fn (%i: int) -> () {
    if (%i > 0) { ref_write(%r, ref_read(%r) + %i); %loop(%i - 1) } else { () }
  };
  %loop(%n);
  ref_read(%r)
}"""


@pytest.mark.parametrize("kind", ["debug", "vm"])
@pytest.mark.parametrize(
    ("text", "result"),
    [(COLLATZ, 111), (PARITY, True), (POWER, 27**3), (COUNTER, 58)],
    ids=["tail calls", "mutual tail calls", "known depth", "refs and generics"],
)
def test_what_compiles(text, result, kind):
    assert run(module(text), 27, kind=kind) == [result]


def test_the_gradient_of_a_branch_compiles():
    mod = with_gradient(module("fn (%x: float) { (if (%x > 0f) { %x * %x } else { -%x }) * 2f }"))
    model = baton.compile(mod)
    found = [list(model.run({"x": relay.const(x).data.numpy()}).values()) for x in (3.0, -3.0)]
    assert found == [[18, 12], [6, -2]]


@pytest.mark.parametrize("text", [SUM, LOOP_WITH_REF], ids=["recursion", "refs"])
def test_the_rest_points_to_debug_which_goes_to_any_depth(text):
    assert run(module(text), 1100) == [1100 * 1101 // 2]
    with pytest.raises(baton.UnsupportedError, match="debug"):
        run(module(text), 3, kind="graph")


def test_generic_functions_may_recurse_at_another_type():
    text = """fn () {
      let %depth = fn [A](%x: A, %n: int) -> int {
        if (%n == 0) { 0 } else { 1 + %depth((%x, %x), %n - 1) }
      };
      %depth(1f, 3) }"""
    assert run(module(text)) == [3]


def test_python_gets_refs_and_closures_and_calls_generic_functions():
    mod = module("""
      def @counter() { let %r = ref(0); (%r, fn () { ref_write(%r, ref_read(%r) + 1) }) }
      def @read(%r: ref(int)) { ref_read(%r) }
      def @swap[A, B](%a: A, %b: B) { (%b, %a) }""")
    executor = relay.create_executor("debug", mod)
    counter, read, swap = (executor.evaluate(key) for key in mod.get_global_vars())
    cell, step = counter()
    step()
    assert cell.value.numpy() == read(cell).numpy() == 1
    [b], a = swap(1, (2.5,))
    assert (a.numpy(), b.numpy()) == (1, 2.5)
