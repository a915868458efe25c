"""Finds out what is in ONNX Runtime's own options objects, which have setters but no getters.

ONNX Runtime is given the options and a tiny model, whose behaviour shows what they hold. The
runtime does without the onnx and protobuf packages, so that model is encoded here.
"""

import contextlib
import functools
import sys
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from baton.errors import UnsupportedError
from baton.runtime.locks import ProcessLock

_FLOAT, _EXTERNAL = 1, 1

# With these, a probe prints nothing and leaves no file.
_QUIET = {"log_severity_level": 4, "enable_profiling": False, "optimized_model_filepath": ""}

_borrowing = ProcessLock()


class FreeAxis(NamedTuple):
    """An open axis of an input, by the two labels through which options can fix it."""

    name: str
    denotation: str


def is_theirs(options: object, kind: str) -> bool:
    """Whether `options` is of ONNX Runtime's class with this name, and not the stand-in's."""
    theirs: Any = getattr(sys.modules.get("onnxruntime"), kind, None)
    return isinstance(options, theirs or ()) and theirs.__module__.startswith("onnxruntime")


def probe_session_options(
    options: Any, constants: Sequence[str], axes: Sequence[FreeAxis]
) -> tuple[list[str], dict[FreeAxis, int]]:
    """The constants that the options replace, and the axes that they fix."""
    model = _model([_field(9, bytes(4))], [_input(f"axis{i}", axis) for i, axis in enumerate(axes)])
    with _quiet(options):
        with _refusing("session options", "as when they bring external initializers"):
            session = _open(model, options)
        if _failure_without_data(options) != _failure_without_data(_plain_options()):
            raise UnsupportedError(
                "Baton cannot read external data from memory; put its files beside the model"
            )
    extents = zip(axes, (each.shape[0] for each in session.get_inputs()), strict=True)
    fixed = {axis: extent for axis, extent in extents if isinstance(extent, int)}
    return list(_replaced(session.get_session_options(), constants)), fixed


def _failure_without_data(options: Any) -> str | None:
    """A missing file gives another error if the options have files of their own in memory."""
    place = (
        _field(13, _field(1, "location"), _field(2, "baton-missing.data")),
        _field(14, _EXTERNAL),
    )
    try:
        _open(_model(place), options)
    except Exception as error:  # Its errors have no base class of their own.
        return str(error)
    return None


def _replaced(copy: Any, names: Sequence[str]) -> Iterator[str]:
    """The options refuse a second initializer of the same name.

    A probe that used the first would crash if the caller has not kept its value alive.
    """
    value = sys.modules["onnxruntime"].OrtValue.ortvalue_from_numpy(np.zeros(1, np.float32))
    for name in names:
        try:
            copy.add_initializer(name, value)
        except RuntimeError:
            yield name


def probe_run_options(options: Any) -> None:
    """Refuses options with which a model of no inputs cannot run."""
    with _refusing("run options", "as when they have an active adapter"):
        _plain_session().run(None, {}, options)


@functools.cache
def _plain_session() -> Any:
    return _open(_model([_field(9, bytes(4))]), _plain_options())


def _plain_options() -> Any:
    options = sys.modules["onnxruntime"].SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, _QUIET["log_severity_level"]
    return options


def _open(model: bytes, options: Any) -> Any:
    # It warns if it is given providers twice. Its older versions take none in their options.
    providers = None if getattr(options, "has_providers", bool)() else ["CPUExecutionProvider"]
    return sys.modules["onnxruntime"].InferenceSession(model, options, providers, enable_fallback=0)


@contextlib.contextmanager
def _refusing(what: str, example: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Its errors have no base class of their own.
        raise UnsupportedError(
            f"Baton cannot honour these {what}: ONNX Runtime itself does not run a plain model "
            f"with them, {example} ({error})"
        ) from None


@contextlib.contextmanager
def _quiet(options: Any) -> Iterator[None]:
    """Only a session can copy the object, so it is changed and then put back."""
    with _borrowing, contextlib.ExitStack() as stack:
        for name, value in _QUIET.items():
            stack.callback(setattr, options, name, getattr(options, name))
            setattr(options, name, value)
        yield


def _model(data: Sequence[bytes], inputs: Sequence[bytes] = ()) -> bytes:
    """A model that negates one float, an initializer that has these fields for its data.

    Here and below, fields have their numbers in onnx.proto.
    """
    initializer = _field(5, _field(2, _FLOAT), _field(8, "baton probe"), *data)
    node = _field(1, _field(1, "baton probe"), _field(2, "baton result"), _field(4, "Neg"))
    output = _field(12, _field(1, "baton result"))
    graph = _field(7, _field(2, "probe"), initializer, node, output, *inputs)
    ir_version, opset = _field(1, 7), _field(8, _field(2, 13))
    return ir_version + opset + graph


def _input(name: str, axis: FreeAxis) -> bytes:
    """A vector along `axis`."""
    shape = _field(2, _field(1, _field(2, axis.name), _field(3, axis.denotation)))
    return _field(11, _field(1, name), _field(2, _field(1, _field(1, _FLOAT), shape)))


def _field(number: int, *values: int | str | bytes) -> bytes:
    """One integer, or else text and encoded fields, joined."""
    if isinstance(values[0], int):
        return _varint(number << 3) + _varint(values[0])
    data = b"".join(each if isinstance(each, bytes) else str(each).encode() for each in values)
    return _varint(number << 3 | 2) + _varint(len(data)) + data


def _varint(number: int) -> bytes:
    rest, low = divmod(number, 0x80)
    return bytes([low | 0x80]) + _varint(rest) if rest else bytes([low])
