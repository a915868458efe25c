"""The plans that a model keeps for one choice of `shapes`."""

from collections.abc import Sequence

from baton.driver.open_axes import OBSTACLES, has_open_axes
from baton.driver.options import Options
from baton.driver.plans import GeneralPlan, open_plans_for, plan_for
from baton.driver.sources import Source
from baton.errors import BatonError, UnsupportedError
from baton.frontend.shapes import Shapes, fix_axes
from baton.runtime.plan import Plan
from baton.runtime.weights import WeightStore

type Fed = frozenset[str]
"""The names of the defaults that a run replaces."""


class Variant:
    """One choice of shapes, whose first plans are compiled at once: open ones, if possible."""

    def __init__(
        self, source: Source, shapes: Shapes, options: Options, store: WeightStore
    ) -> None:
        self._source, self._options, self._store = source, options, store
        self.shapes, self.inputs = shapes, fix_axes(source.inputs, shapes)
        self.general = GeneralPlan(source, shapes, options, store)
        self.obstacle: BatonError | None = None
        """Why its axes cannot stay open."""
        self.compiled: dict[Fed, Sequence[Plan]] = {}
        """The plans for each set of replaced defaults. There are none if compiling failed."""
        if source.shape_inputs:
            return
        if has_open_axes(source, shapes):
            self.compile_open(frozenset())
        else:
            self.compiled[frozenset()] = [plan_for(source, shapes, {}, options, store)]

    @property
    def plans(self) -> list[Plan]:
        """All its plans, in the order in which a run tries them."""
        general = [self.general.plan] if self.general.plan else []
        return [*(plan for plans in self.compiled.values() for plan in plans), *general]

    @property
    def first_open(self) -> Plan | None:
        return next((x for x in self.compiled.get(frozenset(), ()) if x.is_open), None)

    def compile_open(self, fed: Fed) -> None:
        try:
            source = self._source.feeding(fed)
            self.compiled[fed] = open_plans_for(source, self.shapes, self._options, self._store)
        except OBSTACLES as error:
            self.compiled[fed] = []
            if not fed:
                # Its traceback would keep the whole module alive.
                self.obstacle = UnsupportedError(str(error))
