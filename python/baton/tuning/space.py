"""A space of configs, which a template defines by running, and its points."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from baton.errors import BatonError, OptionError
from baton.tuning.knobs import (
    ENTITIES,
    Axis,
    Entity,
    Knob,
    OtherOptionEntity,
    SplitEntity,
    divisors,
    markings,
    orders,
    splits,
    value_of,
)

type Workload = tuple[Any, ...]
"""A task's name, and then its arguments."""

type Configs = Callable[[Workload], ConfigSpace | None]
"""Gives a workload's config. None, or a fallback, leaves the choice to the template."""


class InstantiationError(BatonError, ValueError):
    """A template cannot be built with this config."""


class MissingKnobError(BatonError, KeyError):
    """A template asked for a knob that its config lacks, as one from an older log may."""

    __str__ = BatonError.__str__


def as_tuples(value: Any) -> Any:
    """Undoes what JSON does to tuples."""
    return tuple(map(as_tuples, value)) if isinstance(value, list | tuple) else value


class ConfigSpace:
    """The product of its knobs. While it is being collected, each shows its first choice."""

    is_fallback = False
    code_hash: str | None = None
    cost: float | None = None
    """In seconds, once a context has found it in a log."""

    def __init__(self) -> None:
        self.space_map: dict[str, Knob] = {}
        self.flop: float = 0
        self.errors: list[str] = []
        self._entity_map: dict[str, Entity] = {}
        self._filter: Callable[[dict[str, Entity]], bool] | None = None
        self._passing: frozenset[int] | None = None

    axis = reduce_axis = staticmethod(Axis.of)

    def define_knob(self, name: str, candidate: Iterable[Any]) -> None:
        self._define(name, lambda: Knob([OtherOptionEntity(each) for each in candidate]))

    def define_split(
        self, name: str, axis: Any, policy: str = "factors", **kwargs: Any
    ) -> list[Axis]:
        """Gives an axis for each part. `knobs.splits` has the options."""
        if kwargs.get("num_outputs", 0) < 1:
            raise OptionError(f"the split {name!r} needs num_outputs, of at least 1")
        if (extent := Axis.of(axis).extent) is None or extent < 1:
            raise OptionError(f"the split {name!r} needs an axis with a positive extent")
        self._define(name, lambda: Knob(splits(extent, policy, **kwargs), extent))
        return [Axis() for _ in range(kwargs["num_outputs"])]

    def define_reorder(self, name: str, axes: Sequence[Any], policy: str, **kwargs: Any) -> None:
        self._define(name, lambda: Knob(orders(axes, policy, **kwargs)))

    def define_annotate(self, name: str, axes: Sequence[Any], policy: str) -> None:
        self._define(name, lambda: Knob(markings(len(axes), policy)))

    def _define(self, name: str, make: Callable[[], Knob]) -> None:
        if not (knob := make()):
            raise OptionError(f"the knob {name!r} has no choice")
        self.space_map[name], self._entity_map[name], self._passing = knob, knob[0], None

    def add_flop(self, flop: float) -> None:
        self.flop += flop

    def multi_filter(self, filter: Callable[[dict[str, Entity]], bool]) -> None:
        """Keep only the points for whose entities, by name, `filter` holds."""
        self._filter, self._passing = filter, None

    def raise_error(self, msg: str) -> None:
        """Mark this config as one that must not be built."""
        self.errors.append(msg)

    def valid(self) -> bool:
        return not self.errors

    @property
    def dims(self) -> list[int]:
        return [len(knob) for knob in self.space_map.values()]

    @property
    def range_length(self) -> int:
        return math.prod(self.dims)

    def __len__(self) -> int:
        if self._passing is None and self._filter:
            self._passing = frozenset(filter(self.is_index_valid, range(self.range_length)))
        return self.range_length if self._passing is None else len(self._passing)

    def __bool__(self) -> bool:
        return True

    def is_index_valid(self, index: int) -> bool:
        if self._passing is not None:
            return index in self._passing
        is_inside = 0 <= index < self.range_length
        return is_inside and (not self._filter or bool(self._filter(self._entities_at(index))))

    def point2knob(self, index: int) -> list[int]:
        """The choice of each knob. The first varies fastest."""
        choices = []
        for count in self.dims:
            index, choice = divmod(index, count)
            choices.append(choice)
        return choices

    def knob2point(self, choices: Sequence[int]) -> int:
        dims = self.dims
        return sum(choice * math.prod(dims[:i]) for i, choice in enumerate(choices))

    def _entities_at(self, index: int) -> dict[str, Entity]:
        pairs = zip(self.space_map.items(), self.point2knob(index), strict=True)
        return {name: knob[choice] for (name, knob), choice in pairs}

    def get(self, index: int) -> ConfigEntity:
        if not self.is_index_valid(index := operator.index(index)):
            raise IndexError(f"{index} is not a point of this space of {self.range_length}")
        return ConfigEntity(index, self.code_hash, self._entities_at(index))

    def find(self, config: ConfigSpace) -> int | None:
        """The index of the point that has the config's values, if there is one.

        A knob that the template has gained since the config was made takes its first value.
        """
        if not config._entity_map or not config._entity_map.keys() <= self.space_map.keys():
            return None
        choices = []
        for name, knob in self.space_map.items():
            offered = [_compared(each) for each in knob.entities]
            wanted = _compared(config[name]) if name in config else offered[0]
            if wanted not in offered:
                return None
            choices.append(offered.index(wanted))
        return index if self.is_index_valid(index := self.knob2point(choices)) else None

    def __getitem__(self, name: str) -> Any:
        if name not in self._entity_map:
            raise MissingKnobError(f"the config has no knob {name!r}")
        return self._entity_map[name]

    def __setitem__(self, name: str, entity: Entity) -> None:
        self._entity_map[name] = entity

    def __contains__(self, name: str) -> bool:
        return name in self._entity_map

    def __getstate__(self) -> dict[str, Any]:
        # A filter is usually a lambda, which cannot be pickled. Counting keeps its answers.
        len(self)
        return vars(self) | {"_filter": None}

    def __repr__(self) -> str:
        knobs = ", ".join(f"{name}: {len(knob)}" for name, knob in self.space_map.items())
        return f"ConfigSpace({knobs})"


def _compared(entity: Entity) -> Any:
    """The outermost size of a split follows from the others."""
    return as_tuples(entity.size[1:] if isinstance(entity, SplitEntity) else value_of(entity))


class ConfigEntity(ConfigSpace):
    """One point. Defining a knob on it changes nothing."""

    def __init__(
        self,
        index: int,
        code_hash: str | None,
        entity_map: Mapping[str, Entity],
        constraints: Any = None,
    ) -> None:
        super().__init__()
        self.index, self.code_hash, self._entity_map = index, code_hash, dict(entity_map)

    def _define(self, name: str, make: Callable[[], Knob]) -> None:
        pass

    def multi_filter(self, filter: Callable[[dict[str, Entity]], bool]) -> None:
        pass

    def to_json_dict(self) -> dict[str, Any]:
        entities = [[name, each.tag, value_of(each)] for name, each in self._entity_map.items()]
        return {"index": self.index, "code_hash": self.code_hash, "entity": entities}

    @staticmethod
    def from_json_dict(json_dict: Mapping[str, Any]) -> ConfigEntity:
        entities = {name: ENTITIES[tag](value) for name, tag, value in json_dict["entity"]}
        return ConfigEntity(json_dict["index"], json_dict["code_hash"], entities)

    def __repr__(self) -> str:
        return ", ".join(f"{name}={value_of(each)}" for name, each in self._entity_map.items())


class FallbackConfigEntity(ConfigSpace):
    """What a template gets when nothing is tuned. It may set its knobs as it sees fit."""

    is_fallback = True

    def fallback_split(self, name: str, constraints: Sequence[int]) -> None:
        """From the innermost part outwards, take the largest divisor within its bound, or -1."""
        left = self.space_map[name].extent
        if left is None or len(constraints) != len(self[name].size):
            raise OptionError(f"{name!r} is not a split into {len(constraints)} parts")
        sizes: list[int] = []
        for bound in reversed(constraints):
            if not (fitting := [n for n in divisors(left) if bound == -1 or n <= bound]):
                raise OptionError(f"no part of the split {name!r} is at most {bound}")
            sizes.insert(0, fitting[-1])
            left //= fitting[-1]
        self[name] = SplitEntity(sizes)
