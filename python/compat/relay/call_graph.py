"""Which global functions mention which."""

from baton.expr.module import IRModule, Key
from baton.passes.language.functions import mentioned_globals


class CallGraph:
    """A function is given by its name or its GlobalVar. Any mention counts as a call."""

    def __init__(self, module: IRModule) -> None:
        self.module = module
        self._callees = {key.name_hint: mentioned_globals(f) for key, f in module.functions_items()}

    def ref_count(self, var: Key) -> int:
        """How many functions mention it."""
        name = self._name(var)
        return sum(name in callees for callees in self._callees.values())

    def global_call_count(self, var: Key) -> int:
        """How many global functions it mentions."""
        return len(self._callees[self._name(var)])

    def is_recursive(self, var: Key) -> bool:
        """Whether it mentions itself."""
        return self._name(var) in self._callees[self._name(var)]

    def print_var(self, var: Key) -> str:
        name = self._name(var)
        calls = "".join(f"  calls @{each}\n" for each in sorted(self._callees[name]))
        return f"@{name}: #refs = {self.ref_count(name)}\n{calls}"

    def __str__(self) -> str:
        return "".join(map(self.print_var, self._callees))

    def _name(self, var: Key) -> str:
        return self.module.get_global_var(var if isinstance(var, str) else var.name_hint).name_hint
