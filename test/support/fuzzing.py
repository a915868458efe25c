"""Changes a sound file here and there, in terms of its own structure."""

import copy
import math
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

INTEGERS = [0, 1, -1, 2, 3, -2, 7, 33, 65, 2**20, 2**31 - 1, 2**31, 2**40, 2**63 - 1, -(2**63)]
FLOATS = [0.0, -1.0, 0.5, 1e-30, 1e30, math.inf, -math.inf, math.nan]
TEXTS = ["", "x", "O", "a b", "'", "\0", "é", "-1", "../x", "9" * 30]
JSON_VALUES = [*INTEGERS, 10**400, *FLOATS, *TEXTS, "\ud800", None, True, [], [[]], [None], {}]

_TOKEN = re.compile(r'"[^"\n]*"|[A-Za-z_%@!^][\w.]*|-?\d+|\s+|.', re.DOTALL)


def short_and_long(short, long):
    """A test's numbers of examples: with `--full`, there is a longer run too."""
    return pytest.mark.parametrize("examples", [short, pytest.param(long, marks=pytest.mark.full)])


def fuzz(examples, check):
    """Calls `check(draw)`, which says whether its file was taken. Runs are repeatable."""
    outcomes = set()

    @settings(
        max_examples=examples,
        deadline=None,
        derandomize=True,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(st.data())
    def run(data):
        outcomes.add(check(data.draw))

    run()
    assert outcomes == {True, False}, "the changes should be neither all harmless nor all fatal"


def pick(draw, choices):
    return choices[draw(st.integers(0, len(choices) - 1))]


def few(draw):
    return range(draw(st.integers(1, 3)))


def _slots(tree):
    keys = tree if isinstance(tree, dict) else range(len(tree)) if isinstance(tree, list) else ()
    return [slot for key in keys for slot in ((tree, key), *_slots(tree[key]))]


def changed_json(draw, tree, words=()):
    """Parts of it are dropped, repeated, or replaced by others or by awkward values."""
    holder = [copy.deepcopy(tree)]
    for _ in few(draw):
        parent, key = pick(draw, slots := _slots(holder))
        match pick(draw, ["awkward", "other", "drop", "repeat"]):
            case "drop" if parent is not holder:
                del parent[key]
            case "repeat" if isinstance(parent, list):
                parent.append(copy.deepcopy(parent[key]))
            case "other":
                source, source_key = pick(draw, slots)
                parent[key] = copy.deepcopy(source[source_key])
            case _:
                parent[key] = copy.deepcopy(pick(draw, [*JSON_VALUES, *words]))
    return holder[0]


def changed_text(draw, text, words):
    """Mostly, a token gives way to one of its own kind, so that the syntax often stays right."""
    tokens = _TOKEN.findall(text)
    places = [i for i, token in enumerate(tokens) if not token.isspace()]
    offered = sorted({*tokens, *words, *map(str, INTEGERS)})
    for _ in few(draw):
        place = pick(draw, places)
        alike = [each for each in offered if _kind(each) == _kind(tokens[place])]
        tokens[place] = pick(draw, pick(draw, [alike, alike, alike, offered, [" "]]))
    return "".join(tokens)


def _kind(token):
    if re.match(r"-?\d", token):
        return "number"
    return "word" if token[0].isalpha() else token[0]


def changed_bytes(draw, data):
    data = bytearray(data)
    for _ in few(draw):
        place = draw(st.integers(0, len(data) - 1))
        match pick(draw, ["replace", "flip", "insert", "cut"]):
            case "replace":
                data[place] = draw(st.integers(0, 255))
            case "flip":
                data[place] ^= 1 << draw(st.integers(0, 7))
            case "insert":
                data[place:place] = draw(st.binary(max_size=3))
            case "cut":
                del data[place + 1 :]
    return bytes(data)
