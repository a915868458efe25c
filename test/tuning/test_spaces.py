"""Config spaces and their knobs."""

import pickle

import pytest

from baton import OptionError, UnsupportedError, te
from baton.autotvm.task.space import ConfigEntity, ConfigSpace, FallbackConfigEntity


def sizes(extent, **options):
    space = ConfigSpace()
    space.define_split("x", space.axis(extent), **{"num_outputs": 2} | options)
    return [space.get(index)["x"].size for index in range(len(space))]


@pytest.mark.parametrize(
    ("options", "inner"),
    [
        ({}, [1, 2, 3, 4, 6, 12]),
        ({"max_factor": 4}, [1, 2, 3, 4]),
        ({"filter": lambda entity: entity.size[-1] % 2}, [1, 3]),
        ({"policy": "power2"}, [1, 2, 4, 8]),
        ({"policy": "power2", "no_tail": True}, [1, 2, 4]),
        ({"policy": "verbose"}, [1, 2, 3, 4, 6, 8, 12]),
        ({"policy": "candidate", "candidate": [[-1, 5], [-1, 3]]}, [5, 3]),
    ],
)
def test_split_policies(options, inner):
    assert sizes(12, **options) == [[-1, size] for size in inner]


def test_the_innermost_factor_varies_slowest():
    inner = [(1, 1), (2, 1), (4, 1), (1, 2), (2, 2), (1, 4)]
    assert sizes(4, num_outputs=3) == [[-1, *each] for each in inner]


@pytest.mark.parametrize(
    "options",
    [
        {"num_outputs": 0},
        {"policy": "primes"},
        {"filter": lambda _: False},
        {"policy": "candidate", "candidate": [[1, 2, 3]]},
    ],
)
def test_wrong_splits(options):
    with pytest.raises(OptionError):
        sizes(12, **options)


def define_all(cfg):
    cfg.define_knob("knob", ["a", "b", "c"])
    parts = cfg.define_split("split", te.reduce_axis((2, 6)), num_outputs=2)
    cfg.define_reorder("order", parts, "all")
    cfg.define_annotate("marks", parts, "try_unroll_vec")
    return cfg


def shown(cfg):
    return cfg["knob"].val, cfg["split"].size, cfg["order"].perm, cfg["marks"].anns


def test_the_first_knob_varies_fastest():
    space = define_all(ConfigSpace())
    assert len(space) == space.range_length == 3 * 3 * 2 * 8
    assert shown(space) == shown(space.get(0)) == ("a", [-1, 1], [0, 1], ["none", "none"])
    assert shown(space.get(1 + 3 * 2 + 9 + 18)) == ("b", [-1, 4], [1, 0], ["none", "unroll"])
    for index in (-1, len(space)):
        with pytest.raises(IndexError):
            space.get(index)


def test_a_config_survives_json_and_definitions():
    config = define_all(ConfigSpace()).get(34)
    stored = config.to_json_dict()
    assert [tag for _, tag, _ in stored["entity"]] == ["ot", "sp", "re", "an"]
    copy = define_all(ConfigEntity.from_json_dict(stored))
    assert (copy.index, shown(copy), copy.is_fallback) == (34, shown(config), False)


def test_reordering_by_candidates():
    space, (a, b, c) = ConfigSpace(), (te.reduce_axis((0, 4)) for _ in range(3))
    space.define_reorder("x", [a, b, c], "candidate", candidate=[[c, a, b]])
    space.define_reorder("y", [a, b, c], "identity")
    assert (len(space), space["x"].perm, space["y"].perm) == (1, [2, 0, 1], [0, 1, 2])


def test_a_filter_leaves_indices_as_they_are():
    space = define_all(ConfigSpace())
    space.multi_filter(filter=lambda entities: entities["knob"].val != "b")
    for each in (space, pickle.loads(pickle.dumps(space))):
        assert (len(each), each.range_length, each.get(2)["knob"].val) == (96, 144, "c")
        with pytest.raises(IndexError):
            each.get(1)


def test_flop_and_errors():
    space = ConfigSpace()
    space.add_flop(3)
    space.add_flop(4)
    assert space.flop == 7 and space.valid()
    space.raise_error("too large")
    assert not space.valid()


@pytest.mark.parametrize(
    ("extent", "bounds", "wanted"),
    [(128, [-1, 8, 4], [4, 8, 4]), (49, [-1, 8, 4], [7, 7, 1]), (49, [-1, 1, -1], [1, 1, 49])],
)
def test_fallback_split(extent, bounds, wanted):
    cfg = FallbackConfigEntity()
    cfg.define_split("x", extent, num_outputs=3)
    cfg.fallback_split("x", bounds)
    assert cfg.is_fallback and cfg["x"].size == wanted


def test_a_split_as_older_templates_spell_it():
    space = ConfigSpace()
    space.define_split("x", 12, policy="all", num_outputs=2, filter=None, max_factor=None)
    assert [each.size[1] for each in space.space_map["x"]] == [1, 2, 3, 4, 6, 12]
    with pytest.raises(UnsupportedError, match="no apply"):
        space["x"].apply(None, None, None)
