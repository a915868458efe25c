"""Emits what `baton.runtime.machine` does in Python: what this CPU can run, on how many threads."""

import functools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from mlir import ir

from baton.driver.c_library.calls import Calls, Result
from baton.passes.codegen.cpu.session import Fields
from baton.passes.codegen.emit import (
    Condition,
    Number,
    all_of,
    call,
    choose,
    compare,
    fold,
    maximum,
    minimum,
    number,
    select,
    when,
)
from baton.passes.codegen.emit.numbers import INT32, INT64
from baton.passes.codegen.emit.scope import create, number_type
from baton.passes.codegen.kernels.pointers import Pointer, stack_slots
from baton.runtime.features import FEATURES, HAS_XGETBV, Bits, Cpuid, Hwcap, SavedState, Word
from baton.runtime.machine import MOST_THREADS, describe_lack

_MASK_WORDS = 128
_GROUPS = "/sys/fs/cgroup"


def check_features(c: Calls, result: Result, architecture: str, features: Sequence[str]) -> None:
    """Fails with the first of these features that the CPU lacks."""

    @functools.cache
    def read(word: Word) -> Number:
        if isinstance(word, Hwcap):
            return c.number(INT64, "getauxval", word.key)
        if isinstance(word, SavedState):
            return choose(has(HAS_XGETBV), lambda: _registers("xgetbv", 0, 0)[0], lambda: number(0))
        return select(_cpuid(word.highest_leaf) >= word.leaf, _cpuid(word), 0)

    def has(bits: Bits) -> Condition:
        return all_of(*(compare("==", read(word) & mask, mask) for word, mask in bits.items()))

    for name in features:
        result.require(has(FEATURES[architecture][name]), describe_lack([name]))


def _cpuid(word: Cpuid) -> Number:
    return _registers("cpuid", word.leaf, word.subleaf)[word.register]


def _registers(instruction: str, eax: int, ecx: int) -> list[Number]:
    """RAX, RBX, RCX and RDX after an x86 instruction that reads EAX and ECX."""
    answer = create(
        "llvm.inline_asm",
        ir.Type.parse("!llvm.struct<(i64, i64, i64, i64)>"),
        number(eax).value,
        number(ecx).value,
        asm_string=ir.StringAttr.get(instruction),
        constraints=ir.StringAttr.get("={ax},={bx},={cx},={dx},0,2"),
        # LLVM must not move XGETBV ahead of the test for it.
        has_side_effects=ir.UnitAttr.get(),
    )
    positions = (ir.DenseI64ArrayAttr.get([position]) for position in range(4))
    return [
        Number.of(create("llvm.extractvalue", number_type(INT64), answer, position=position))
        for position in positions
    ]


def default_threads(c: Calls) -> Number:
    mask = c.zeroed_stack(8 * _MASK_WORDS).of(INT64)
    c.do("sched_getaffinity", number(0, INT32), 8 * _MASK_WORDS, mask)
    (cpus,) = fold(_MASK_WORDS, [number(0)], lambda i, n: [n[0] + call("math.ctpop", mask.load(i))])
    count = Fields(stack_slots(1))
    count[0] = minimum(cpus, MOST_THREADS)
    old_style = [_read_pair(c, f"{_GROUPS}/cpu/cpu.cfs_{n}_us")[0] for n in ("quota", "period")]
    for quota, period in (_read_pair(c, f"{_GROUPS}/cpu.max"), old_style):
        with when((quota > 0) & (period > 0)):
            count[0] = minimum(count[0], (quota + period - 1) / period)
    return maximum(count[0], 1)


def _read_pair(c: Calls, path: str) -> list[Number]:
    """The first two numbers in a file. One that is not there is 0."""
    size, rest = 64, stack_slots(1)
    line = c.zeroed_stack(size)
    with _opened(c, path) as file:
        c.do("fgets", line, number(size, INT32), file)
    first = c.number(INT64, "strtol", line, rest, number(10, INT32))
    return [first, c.number(INT64, "strtol", rest.load_pointer(0), rest, number(10, INT32))]


@contextmanager
def _opened(c: Calls, path: str) -> Iterator[Pointer]:
    """Its body runs only if the file opens."""
    file = c.pointer("fopen", path, "re")
    with when(~file.is_null):
        yield file
        c.do("fclose", file)
