"""Graphviz, which is optional."""

import contextlib
from collections.abc import Iterator
from typing import Any

from baton.errors import CompileError, OutputError, UnsupportedError
from baton.support.toolchain import find_tool
from baton.tools.text import printable


def import_graphviz() -> Any:
    try:
        import graphviz
    except ImportError:
        raise UnsupportedError(
            "drawing needs Baton's extra `viz`; add it with `pip install graphviz`"
        ) from None
    # The package looks only on the PATH, which lacks an environment that was not activated.
    with contextlib.suppress(CompileError):
        graphviz.backend.dot_command.DOT_BINARY = find_tool("dot")
    return graphviz


@contextlib.contextmanager
def graphviz_errors() -> Iterator[None]:
    graphviz = import_graphviz()
    try:
        yield
    except graphviz.ExecutableNotFound:
        raise UnsupportedError(
            "drawing needs Graphviz's program dot on the PATH; get it with "
            "`apt install graphviz` or `conda install -c conda-forge graphviz`"
        ) from None
    except (graphviz.CalledProcessError, OSError) as error:
        raise OutputError(f"Graphviz failed: {error}") from None


def label(*lines: str) -> str:
    """A label that Graphviz shows as it is, without reading escapes, entities or HTML in it."""
    escaped = (
        printable(line).replace("&", "&amp;").replace("\\", "\\\\").replace('"', "&quot;")
        for line in lines
    )
    return import_graphviz().nohtml(r"\n".join(escaped))
