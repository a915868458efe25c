"""What an artifact's manifest must hold. docs/formats.md says what the fields mean."""

from typing import Any

from baton.support.limits import MOST_AXES

_DTYPES = {"bool", "bfloat16", "float16", "float32", "float64"}
_DTYPES |= {f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)}

# A form is a type, a set of strings, a list of one form, a dict of forms, or a tuple of choices.
# `int` is a count. Fields that are not listed are ignored, so later releases may add some.
_INPUT: dict[str, Any] = {"name": str, "dtype": _DTYPES, "shape": [int]}
_OUTPUT = _INPUT | {"shape": [(int, type(None))]}
_STEP = {
    "kernel": str,
    "nodes": [str],
    "result": str,
    "schedule": str,
    "operations": (int, float),
    "bytes": (int, float),
}
_PLAN = {
    "code": int,
    "weights": [int],
    "inputs": [_INPUT],
    "outputs": [_OUTPUT],
    "values": dict,
    "device": str,
    "arena_bytes": int,
    "errors": [str],
    "steps": [_STEP],
}
_OPTIONAL = {"defaults": [str], "constants": [str]}
_MANIFEST = {"blobs": [{"offset": int, "size": int, "crc32": int}], "plans": [_PLAN]}

_MACHINE: dict[str, Any] = {"architecture": str, "features": [str]}
_REGION = {"name": str, "backend": str, "addresses": int, "description": object}
_KERNELS: dict[str, Any] = {
    "modules": [[str]],
    "regions": dict,
    "program": {"registers": list, "results": [int], "instructions": [list]},
}
_BY_DEVICE = {
    "cpu": _MACHINE | {"session_bytes": int, "thread_bytes": int, "regions": [_REGION]},
    "cuda": _KERNELS | {"capability": int},
    "cuda-emulator": _KERNELS | _MACHINE,
}


def find_fault(manifest: Any) -> str | None:
    """What is wrong with the manifest, if anything is."""
    if fault := _misfit(manifest, _MANIFEST, "manifest"):
        return fault
    end = 0
    for blob in manifest["blobs"]:
        if blob["offset"] < end:
            return "its blobs overlap"
        end = blob["offset"] + blob["size"]
    plans, interfaces = manifest["plans"], set()
    dtypes: dict[str, str] = {}
    for plan in plans:
        present = {key: form for key, form in _OPTIONAL.items() if key in plan}
        if fault := _misfit(plan, _BY_DEVICE.get(plan["device"], {}) | present, "plan"):
            return fault
        if max([plan["code"], *plan["weights"]]) >= len(manifest["blobs"]):
            return "a plan names a blob that it lacks"
        sides = plan["inputs"], plan["outputs"]
        if any(len(tensor["shape"]) > MOST_AXES for side in sides for tensor in side):
            return f"a tensor has more than {MOST_AXES} axes"
        if any(len({tensor["name"] for tensor in side}) < len(side) for side in sides):
            return "two inputs, or two outputs, have the same name"
        defaults = frozenset(plan.get("defaults", ()))
        shared = [x for x in plan["inputs"] if x["name"] not in defaults], plan["outputs"]
        tensors = (tuple((x["name"], x["dtype"]) for x in side) for side in shared)
        interfaces.add((defaults, *tensors))
        if any(dtypes.setdefault(x["name"], x["dtype"]) != x["dtype"] for x in plan["inputs"]):
            return "its plans differ in their inputs"
    if len({plan["code"] for plan in plans}) < len(plans):
        return "two plans have the same code"
    if len(interfaces) != 1:
        return "it has no plan, or plans that differ in their inputs or outputs"
    return None


def _misfit(value: Any, form: Any, place: str) -> str | None:
    if isinstance(form, dict) and isinstance(value, dict):
        if missing := [key for key in form if key not in value]:
            return f"{place}.{missing[0]} is missing"
        faults = (_misfit(value[key], part, f"{place}.{key}") for key, part in form.items())
    elif isinstance(form, list) and isinstance(value, list):
        faults = (_misfit(each, form[0], f"{place}[{i}]") for i, each in enumerate(value))
    else:
        return None if _fits(value, form) else f"{place} cannot be {value!r:.40}"
    return next(filter(None, faults), None)


def _fits(value: Any, form: Any) -> bool:
    if isinstance(form, tuple):
        return any(_fits(value, choice) for choice in form)
    if isinstance(form, set):
        return isinstance(value, str) and value in form
    if form is int:
        return type(value) is int and 0 <= value < 2**63
    return isinstance(form, type) and isinstance(value, form)
