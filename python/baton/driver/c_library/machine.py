"""Emits what `baton.runtime.machine` does in Python: what this CPU can run, on how many threads."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from baton.driver.c_library.calls import Calls, Result
from baton.passes.cpu.session import Fields
from baton.passes.emit import (
    Number,
    call,
    compare,
    fold,
    maximum,
    minimum,
    number,
    repeat_while,
    when,
)
from baton.passes.emit.numbers import INT32, INT64
from baton.passes.kernels.pointers import Pointer, stack_slots
from baton.runtime.machine import FEATURE_FLAGS, MOST_THREADS, describe_lack

_FEATURES_KEY = {"x86_64": "flags", "aarch64": "Features"}
_LINE_BYTES = 8192
_MASK_WORDS = 128
_GROUPS = "/sys/fs/cgroup"


def check_features(c: Calls, result: Result, architecture: str, features: Sequence[str]) -> None:
    """Where the system does not list the CPU's features, they are taken on trust."""
    key, line = _FEATURES_KEY[architecture], c.zeroed_stack(_LINE_BYTES + 1)

    def has_key() -> Number:
        return compare("==", c.number(INT32, "strncmp", line, key, len(key)), 0)

    with _opened(c, "/proc/cpuinfo") as file:
        repeat_while([], lambda _: _read_line(c, file, line, _LINE_BYTES) & ~has_key(), list)
    with when(has_key()):
        line.store(c.number(INT64, "strcspn", line, "\n").to_index(0), number(ord(" "), line.dtype))
        for name in features:
            found = c.pointer("strstr", line, f" {FEATURE_FLAGS[name]} ")
            result.require(~found.is_null, describe_lack([name]))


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
        _read_line(c, file, line, size)
    first = c.number(INT64, "strtol", line, rest, number(10, INT32))
    return [first, c.number(INT64, "strtol", rest.load_pointer(0), rest, number(10, INT32))]


@contextmanager
def _opened(c: Calls, path: str) -> Iterator[Pointer]:
    """Its body runs only if the file opens."""
    file = c.pointer("fopen", path, "re")
    with when(~file.is_null):
        yield file
        c.do("fclose", file)


def _read_line(c: Calls, file: Pointer, line: Pointer, size: int) -> Number:
    return ~c.pointer("fgets", line, number(size, INT32), file).is_null
