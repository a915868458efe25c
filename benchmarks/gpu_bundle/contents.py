"""Reads the bundle's cases, and compares a run's outputs with those that the CPU gave."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from baton.runtime import Model, load

HERE = Path(__file__).parent

type Case = dict[str, Any]


def read_cases(part: str, words: list[str]) -> list[Case]:
    """With `words`, only the cases whose names have one of them."""
    cases = json.loads((HERE / "index.json").read_text())[part]
    return [case for case in cases if not words or any(word in case["name"] for word in words)]


def read_model(case: Case) -> Model:
    return load(HERE / case["artifact"])


def read_arrays(case: Case, side: str) -> dict[str, np.ndarray]:
    """The "inputs" or the "expected" outputs. A case with a batch size repeats its samples."""
    arrays = {name: np.load(HERE / path) for name, path in case[side].items()}
    if batch := case["batch"]:
        return {name: x[np.arange(batch) % len(x)] for name, x in arrays.items()}
    return arrays


def compare(case: Case, way: str, outputs: Mapping[str, Any]) -> None:
    """Raises an `AssertionError` of one line. A NaN or an infinity must be in the same place."""
    for name, wanted in read_arrays(case, "expected").items():
        found, tolerance = np.asarray(outputs[name]), case["tolerances"][name]
        if (found.shape, found.dtype) != (wanted.shape, wanted.dtype):
            types = (f"{each.dtype}{list(each.shape)}" for each in (found, wanted))
            raise AssertionError(f"{name}, {way}: it is {', not '.join(types)}")
        if wanted.dtype.kind == "f":
            found, wanted = found.astype(np.float64), wanted.astype(np.float64)
            largest = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
            rtol, atol = (
                (tolerance, tolerance) if case["is_elementwise"] else (0, tolerance * largest)
            )
            is_right = np.isclose(found, wanted, rtol, atol, equal_nan=True)
        else:
            is_right = found == wanted
        if len(wrong := np.argwhere(~is_right)):
            first = tuple(wrong[0].tolist())
            raise AssertionError(
                f"{name}, {way}: {len(wrong)} of {wanted.size} elements are wrong; "
                f"at {first} is {found[first]:.6g}, not {wanted[first]:.6g}"
            )
