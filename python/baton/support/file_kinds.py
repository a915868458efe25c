"""Says what a file is, for the message of a reader that was given the wrong one."""

import re

HEAD_BYTES = 512
"""How much of a file `describe_other` needs."""

_EXPORT = "Baton takes a model that torch.onnx.export has written"

# Each kind's signature, and what to say of it.
_KINDS = {
    "empty": (rb"\Z", "it is empty"),
    "lfs": (
        rb"version https://git-lfs",
        "it is a Git LFS pointer; fetch the file itself with `git lfs pull`",
    ),
    "npz": (rb"PK\x03\x04.{26}[^\0]{1,400}?\.npy", "it is an .npz file"),
    "checkpoint": (
        rb"PK\x03\x04.{26}[^\0]*?(\.pkl|/data/|/version|/byteorder)",
        f"it is a PyTorch checkpoint; {_EXPORT}",
    ),
    "zip": (rb"PK\x03\x04", f"it is a zip archive, such as a PyTorch checkpoint; {_EXPORT}"),
    "pickle": (rb"\x80[\x02-\x05]", f"it is a pickle, such as a PyTorch checkpoint; {_EXPORT}"),
    "npy": (rb"\x93NUMPY", "it is an .npy file"),
    "artifact": (rb"\x89BATON", "it is a compiled model"),
    "bytecode": (rb"ML\xefR", "it is MLIR bytecode, whose suffix is .mlirbc"),
    "relay": (rb"\s*#\[version", "it is Relay text, whose suffix is .relay"),
    "safetensors": (rb'.{4}\0{4}\{"', "it is a safetensors file, which has weights but no graph"),
    "library": (rb"\x7fELF", "it is a program or a shared library"),
    "html": (rb"\s*<(!|html)", "it is a web page"),
    "utf-16": (rb"\xff\xfe|\xfe\xff", "it is text in UTF-16, and not in UTF-8"),
    "onnx": (rb"\x08[\x03-\x1f][\x12\x1a\x22\x28\x32\x3a]", "it looks like an ONNX model"),
}


def _kind_of(head: bytes) -> str | None:
    known = (kind for kind, (mark, _) in _KINDS.items() if re.match(mark, head, re.DOTALL))
    return next(known, None)


def describe_other(head: bytes, *expected: str) -> str | None:
    """What a file that starts with `head` is, if its kind is known and is not among `expected`."""
    kind = _kind_of(head[:HEAD_BYTES])
    return _KINDS[kind][1] if kind and kind not in expected else None


def describe_kind(head: bytes, *suspected: str) -> str | None:
    """What a file that starts with `head` is, if its kind is among `suspected`."""
    return describe_other(head) if _kind_of(head[:HEAD_BYTES]) in suspected else None
