"""Cuts a failing program down to the few ops that matter."""

from collections.abc import Callable, Iterator, Sequence

from baton.tools.check.cases import Case

_MOST_TRIALS = 300


def _parts(count: int) -> Iterator[Sequence[int]]:
    """Which steps to try keeping, the boldest cuts first."""
    half = (count + 1) // 2
    yield from (range(half), range(half, count), range(count // 4, count // 4 + half))
    size = half
    while size > 1:
        size //= 2
        for start in reversed(range(0, count, size)):
            yield [*range(start), *range(start + size, count)]


def shrink(case: Case, fails: Callable[[Case], bool]) -> Case:
    """A part of the failing `case` that still fails, and would not without any one of its steps."""
    trials, is_smaller = 0, True
    while is_smaller:
        is_smaller = False
        for kept in dict.fromkeys(map(tuple, _parts(len(case.steps)))):
            if trials == _MOST_TRIALS:
                return case
            if not kept or len((part := case.cut(kept)).steps) >= len(case.steps):
                continue
            trials += 1
            if is_smaller := fails(part):
                case = part
                break
    return case
