"""Turns a plan's units into object code on all cores, while later ones are still being emitted.

A unit is a kernel, the plan itself, or the helpers that kernels share.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Self

from mlir import ir

from baton.driver.cache import cache_path, cached_bytes, read_entry, write_entry
from baton.driver.options import Progress
from baton.driver.stamps import plugin_stamp
from baton.errors import CompileError
from baton.ir.native import DIALECT_REGISTRY, forget_ops, native
from baton.ir.target import Target
from baton.passes import pipelines
from baton.passes.codegen.kernels.generated_module import PART_OF
from baton.passes.codegen.kernels.records import PLAN_INFO
from baton.passes.settings import Settings
from baton.runtime.machine import thread_count


def translate(module: ir.Module) -> dict[str, str]:
    """LLVM IR for each unit that has its code in `module`."""
    groups = defaultdict(list)
    for function in native.find_ops(module.operation, "llvm.func", ["llvm.func"]):
        if len(function.regions[0].blocks):
            name = function.attributes["sym_name"].value
            if PART_OF in function.attributes:
                groups[function.attributes[PART_OF].value].append(name)
            else:
                groups[name if PLAN_INFO in function.attributes else "helpers"].append(name)
    return dict(zip(groups, native.translate(module.operation, list(groups.values())), strict=True))


def generate_code(target: Target, text: str, *, as_assembly: bool = False) -> bytes:
    path = _cache_entry(target, text, as_assembly)
    return cached_bytes(path, lambda: native.generate_code(text, *target.llvm_machine, as_assembly))


def _cache_entry(target: Target, content: object, as_assembly: bool) -> Path:
    """`content` is LLVM IR, or all that the IR will be made from."""
    return cache_path("kernels", plugin_stamp(), content, *target.llvm_machine, as_assembly)


class Objects:
    """The objects that are made or under way. Leaving its `with` block drops those not begun.

    Only the calling thread uses the cache: the others would wait for the GIL after each call to
    the system.
    """

    def __init__(self, target: Target) -> None:
        self._target = target
        self._pool = ThreadPoolExecutor(thread_count(None))
        self._made: dict[str, bytes] = {}
        self._under_way: dict[str, tuple[Path, Future[bytes]]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def add(self, name: str, text: str) -> None:
        """Starts on a unit of LLVM IR."""
        self._start(name, text, lambda: text)

    def take_kernel(self, name: str, functions: Sequence[ir.Operation]) -> None:
        """Starts on a kernel that has yet to go through the phase `llvm`.

        Only the declarations of its functions stay in their module.
        """
        for function in functions:
            forget_ops(function)
        bytecode = native.detach(functions)
        pipeline = ",".join(pipelines.passes(Settings(self._target), first="llvm"))

        def lower() -> str:
            try:
                return native.lower(bytecode, pipeline, DIALECT_REGISTRY)
            except RuntimeError as error:
                raise CompileError(f"in {name}: {str(error).strip()}") from None

        self._start(name, (bytecode, pipeline), lower)

    def _start(self, name: str, content: object, make_text: Callable[[], str]) -> None:
        path, machine = _cache_entry(self._target, content, False), self._target.llvm_machine
        if (code := read_entry(path)) is not None:
            self._made[name] = code
        else:
            future = self._pool.submit(lambda: native.generate_code(make_text(), *machine, False))
            self._under_way[name] = path, future

    def finish(self, progress: Progress) -> list[bytes]:
        """Waits for all the objects, and gives them in the order of their names."""
        for done, (name, (path, future)) in enumerate(self._under_way.items()):
            progress("compiling kernels", done, len(self._under_way))
            self._made[name] = future.result()
            write_entry(path, self._made[name])
        return [code for _, code in sorted(self._made.items())]
