"""Finds the values that no clause of a `Match` takes."""

import itertools
from collections.abc import Iterator, Mapping
from enum import IntEnum

from baton.errors import ModelError
from baton.expr.data_types import TypeData, definition_of
from baton.expr.match import Match, Pattern, PatternConstructor, PatternTuple, PatternWildcard


class _Overlap(IntEnum):
    """How many of a candidate's values a pattern takes."""

    NONE = 0
    SOME = 1
    ALL = 2


def unmatched_cases(match: Match, definitions: Mapping[str, TypeData]) -> Iterator[Pattern]:
    """Patterns for those values. A candidate is split only as far as some clause looks into it."""
    candidates: list[Pattern] = [PatternWildcard()]
    while candidates:
        candidate = candidates.pop()
        overlaps = [_overlap(clause.lhs, candidate) for clause in match.clauses]
        # Splitting takes exponential time, which a later clause such as `_` makes needless.
        if _Overlap.ALL in overlaps:
            continue
        if _Overlap.SOME in overlaps:
            first = match.clauses[overlaps.index(_Overlap.SOME)]
            candidates += _split(first.lhs, candidate, definitions)
        else:
            yield candidate


def _overlap(pattern: Pattern, candidate: Pattern) -> _Overlap:
    if not isinstance(pattern, PatternConstructor | PatternTuple):
        return _Overlap.ALL
    if isinstance(candidate, PatternWildcard):
        return _Overlap.SOME
    if _head(pattern) != _head(candidate):
        return _Overlap.NONE
    if len(pattern.patterns) != len(candidate.patterns):
        raise ModelError(f"the pattern {pattern} must have {len(candidate.patterns)} field(s)")
    return min(map(_overlap, pattern.patterns, candidate.patterns), default=_Overlap.ALL)


def _head(pattern: Pattern) -> str | None:
    return pattern.constructor.name_hint if isinstance(pattern, PatternConstructor) else None


def _split(
    pattern: Pattern, candidate: Pattern, definitions: Mapping[str, TypeData]
) -> list[Pattern]:
    """`candidate`, with each wildcard that `pattern` looks into expanded by one level."""
    if not isinstance(pattern, PatternConstructor | PatternTuple):
        return [candidate]
    if not isinstance(candidate, PatternWildcard):
        pairs = zip(pattern.patterns, candidate.patterns, strict=True)
        choices = [_split(part, field, definitions) for part, field in pairs]
        # Reversed, so that the first field varies fastest.
        return [candidate.with_patterns(x[::-1]) for x in itertools.product(*choices[::-1])]
    if isinstance(pattern, PatternTuple):
        return [PatternTuple([candidate] * len(pattern.patterns))]
    name = pattern.constructor.belong_to.name_hint
    constructors = (definitions.get(name) or definition_of(pattern.constructor)).constructors
    return [PatternConstructor(each, [candidate] * len(each.inputs)) for each in constructors]
