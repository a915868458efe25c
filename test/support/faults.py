"""Faults to plant in the compiler. Each takes pytest's `monkeypatch`."""

from dataclasses import replace

from baton.passes.codegen.cpu.winograd_methods import METHODS
from baton.passes.graph.channels import Route


def let_any_scale_cross_a_relu(monkeypatch):
    accepts = Route.accepts
    monkeypatch.setattr(
        Route, "accepts", lambda route, *rest: accepts(replace(route, rectified=False), *rest)
    )


def drop_the_last_term_of_winograd(monkeypatch):
    for size, method in METHODS.items():

        def transform(line, multiply_add, right=method.transform_output):
            return right([*line[:-1], line[-1] * 0.0], multiply_add)

        monkeypatch.setitem(METHODS, size, replace(method, transform_output=transform))
