"""One stage as Graphviz's DOT, as SVG, or as lines for a terminal."""

from collections.abc import Iterator, Sequence
from typing import Any

from baton.tools.dot import graphviz_errors, import_graphviz, label
from baton.tools.text import printable
from baton.tools.viz.graph import Item

_LONGEST_LINE = 34
_FONT_SIZE, _INCHES_PER_LETTER, _INCHES_PER_LINE = 11, 0.093, 0.19
_INK, _FAINT = "#27303f", "#98a2b3"
_FILLS = {
    "input": "#dcf2e3",
    "output": "#dcf2e3",
    "op": "#ffffff",
    "fused": "#e7eefb",
    "offloaded": "#efe4fb",
    "region": "#f0f1f3",
}
_COLD, _HOT = (255, 251, 235), (244, 114, 72)

# An arrow that passes more items than this starts at a stub. Long arrows are slow to place, and a
# mask that every layer reads would fill the page with parallel lines.
_LONGEST_ARROW = 150


def _heat(fraction: float) -> str:
    mixed = (round(cold + (hot - cold) * fraction) for cold, hot in zip(_COLD, _HOT, strict=True))
    return "#" + "".join(f"{part:02x}" for part in mixed)


def _brief(text: str, *, keep_end: bool = False) -> str:
    text, room = printable(text), _LONGEST_LINE - 1
    if len(text) <= _LONGEST_LINE:
        return text
    return "…" + text[-room:] if keep_end else text[:room] + "…"


def _box_title(item: Item) -> str:
    return f"offloaded to {item.title}" if item.kind == "offloaded" else item.title


def _time(item: Item) -> str:
    """What follows a box's title."""
    time = item.milliseconds
    return "" if time is None else f" {time:.{3 if time >= 0.01 else 5}f} ms"


def _source_line(sources: Sequence[str]) -> str:
    """The first of the names, and how many more there are."""
    others = len(sources) - 1
    return _brief(sources[0] + f" +{others}" * bool(others), keep_end=True)


def to_digraph(items: Sequence[Item]) -> Any:
    """Item 7 gets the id "item7", and an arrow from it to item 9 "arrow7-9"."""
    graphviz = import_graphviz()
    font = {"fontname": "Courier", "fontsize": str(_FONT_SIZE), "fontcolor": _INK}
    whole = graphviz.Digraph(
        # The limits bound the time that a large graph takes to place.
        graph_attr=font | {"ranksep": "0.25", "nodesep": "0.3", "nslimit": "4", "mclimit": "0.5"},
        node_attr=font | {"shape": "box", "style": "filled,rounded", "color": _FAINT},
        edge_attr={"color": _FAINT, "arrowsize": "0.6"},
    )
    slowest = max((item.milliseconds or 0 for item in items), default=0) or 1
    boxes: dict[int | None, Any] = {None: whole}
    for number, item in enumerate(items):
        if item.is_box:
            style = {"style": "filled,rounded", "fillcolor": _FILLS[item.kind], "color": _FAINT}
            title = _brief(_box_title(item)) + _time(item)
            style |= {"label": label(title), "labeljust": "l", "fontsize": "9"}
            boxes[number] = graphviz.Digraph(f"cluster{number}", graph_attr=style)
            boxes[number].attr(id=f"item{number}")
            continue
        for source in dict.fromkeys(source for source, _ in item.operands if source is not None):
            _draw_arrow(whole, source, number, items[source].title)
        lines = [_brief(item.title), _brief(item.type)]
        lines += [_source_line(item.sources)] if item.sources else []
        fill = (
            _FILLS[item.kind] if item.milliseconds is None else _heat(item.milliseconds / slowest)
        )
        boxes[item.parent].node(str(number), id=f"item{number}", fillcolor=fill, **_sized(lines))
    for number in reversed(boxes):
        if number is not None:
            boxes[items[number].parent].subgraph(boxes[number])
    return whole


def _draw_arrow(graph: Any, start: int, end: int, title: str) -> None:
    if end - start <= _LONGEST_ARROW:
        graph.edge(str(start), str(end), id=f"arrow{start}-{end}")
        return
    stub = f"far{start}-{end}"
    graph.node(stub, id=stub, style="dashed,rounded", **_sized([_brief(f"↑ {title}")]))
    graph.edge(stub, str(end), style="dashed", id=f"arrow{start}-{end}")


def _sized(lines: Sequence[str]) -> dict[str, str]:
    """The size suits any monospaced font, since the viewer's is not the one that Graphviz has."""
    width = max(map(len, lines)) * _INCHES_PER_LETTER + 0.25
    height = len(lines) * _INCHES_PER_LINE + 0.08
    size = {"width": f"{width:.2f}", "height": f"{height:.2f}", "fixedsize": "true"}
    return size | {"label": label(*lines)}


def to_svg(items: Sequence[Item]) -> str:
    with graphviz_errors():
        return to_digraph(items).pipe(format="svg", encoding="utf-8", quiet=True)


def to_lines(items: Sequence[Item]) -> Iterator[str]:
    """In the order of running, with the contents of a box indented."""
    depths: dict[int | None, int] = {None: -1}
    for number, item in enumerate(items):
        depths[number] = depths[item.parent] + 1
        operands = ", ".join("const" if x is None else f"%{x}" for x, _ in item.operands)
        if item.is_box:
            line = f"{_box_title(item)}{_time(item)}:"
        elif item.kind == "input":
            line = f"%{number} = input {item.title!r}: {item.type}"
        elif item.kind == "output":
            line = f"%{number} = output {item.title!r}: {operands}"
        else:
            line = f"%{number} = {item.title}({operands}): {item.type}"
            line += f"  # {', '.join(item.sources)}" * bool(item.sources)
        yield "  " * depths[number] + printable(line)
