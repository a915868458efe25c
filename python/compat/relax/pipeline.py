"""Relax's pipelines, by name."""

from baton.errors import OptionError
from baton.relax import transform
from baton.transform import Pass, Sequential

_PIPELINES = {
    "zero": (
        transform.LegalizeOps,
        transform.AnnotateTIROpPattern,
        transform.FoldConstant,
        transform.FuseOps,
        transform.FuseTIR,
    ),
    "default_build": (transform.LegalizeOps,),
}


def get_pipeline(name: str = "zero") -> Pass:
    if name not in _PIPELINES:
        raise OptionError(f"there is no pipeline {name!r}; there are {', '.join(_PIPELINES)}")
    return Sequential([make() for make in _PIPELINES[name]], name=name)
