import graphviz

import baton
from baton import relay
from baton.contrib import relay_viz
from baton.contrib.relay_viz.dot import DotPlotter, DotVizParser
from baton.contrib.relay_viz.interface import Plotter, VizEdge, VizGraph, VizNode, VizParser
from baton.contrib.relay_viz.terminal import TermGraph, TermPlotter, TermVizParser


def program():
    a, x, w = (relay.var(name, shape=(2,)) for name in "axw")
    module, twice = baton.IRModule(), relay.GlobalVar("Twice")
    module[twice] = relay.Function([a], a + a)
    body = relay.Tuple([relay.nn.softmax(twice(x) * w, axis=0), relay.const(1.0)])
    module["main"] = relay.Function([x, w], relay.TupleGetItem(body, 0))
    return module


class Recorder(Plotter, VizGraph):
    def __init__(self):
        self.names, self.nodes, self.edges = [], {}, []

    def create_graph(self, name):
        self.names.append(name)
        return self

    def node(self, viz_node):
        self.nodes[viz_node.identity] = viz_node.type_name, viz_node.detail

    def edge(self, viz_edge):
        self.edges.append((viz_edge.start, viz_edge.end))

    def render(self, filename):
        self.filename = filename


def recorded(module, parser, parameters=None):
    relay_viz.RelayVisualizer(module, parameters, recorder := Recorder(), parser).render("name")
    assert recorder.filename == "name"
    return recorder


def test_the_default_parser():
    found = recorded(program(), relay_viz.DefaultVizParser(), {"w": None})
    assert found.names == ["main", "Twice"]
    assert found.nodes == {
        "0": ("Var(Input)", "name_hint: x\nshape: (2,)\ndtype: float32"),
        "1": ("Var(Param)", "name_hint: w\nshape: (2,)\ndtype: float32"),
        "5": ("Call GlobalVar", "GlobalVar.name_hint: Twice"),
        "6": ("Call multiply", ""),
        "7": ("Call nn.softmax", "axis: 0"),
        "8": ("Const", "shape: (), dtype: float32"),
        "9": ("Tuple", ""),
        "10": ("TupleGetItem", "idx: 0"),
        "11": ("Func ", ""),
        "12": ("Var(Input)", "name_hint: a\nshape: (2,)\ndtype: float32"),
        "14": ("Call add", ""),
        "15": ("Func ", ""),
    }
    assert found.edges[:3] == [("0", "5"), ("5", "6"), ("1", "6")]


def test_functions_lets_and_branches():
    x, y, p = (relay.var(name, shape=()) for name in "xyp")
    named = relay.Function([p], -p).with_attr("Composite", "acme.negate")
    branch = relay.If(relay.const(True), named(y), relay.Function([], y)())
    module = baton.IRModule.from_expr(relay.Function([x], relay.Let(y, x, branch)))
    kinds = [kind for kind, _ in recorded(module, DotVizParser()).nodes.values()]
    assert {"Func acme.negate", "Call acme.negate", "Call Anonymous Func"} <= set(kinds)
    assert kinds.count("unknown") == 2
    nodes = recorded(module, TermVizParser()).nodes.values()
    assert {("Let", "(var, val, body)"), ("If", "(cond, true, false)")} <= set(nodes)


def test_the_terminal(capsys, tmp_path):
    viz = relay_viz.RelayVisualizer(program())
    viz.render()
    viz.render(str(tmp_path / "tree"))
    printed = capsys.readouterr().out
    assert printed == (tmp_path / "tree").read_text() + "\n"
    assert [line.split(",")[0].rstrip() for line in printed.splitlines()] == [
        "@main([Var(x)",
        "`--TupleGetItem idx: 0",
        "   `--Tuple",
        "      |--Call",
        "      |  |--nn.softmax",
        "      |  `--Call",
        "      |     |--multiply",
        "      |     |--Call",
        "      |     |  |--GlobalVar Twice",
        "      |     |  `--Var(Input) name_hint: x",
        "      |     `--Var(Input) name_hint: w",
        "      `--Const shape: ()",
        "@Twice([Var(a)])",
        "`--Call",
        "   |--add",
        "   |--Var(Input) name_hint: a",
        "   `--Var(Input) name_hint: a",
    ]


def test_a_deep_shared_graph_takes_linear_room(capsys):
    y = x = relay.var("x", shape=(2,))
    for _ in range(600):
        y = relay.abs(y) + y
    relay_viz.RelayVisualizer(baton.IRModule.from_expr(relay.Function([x], y))).render()
    assert len(capsys.readouterr().out.splitlines()) == 2 + 5 * 600


def test_a_parser_of_ones_own(capsys):
    class Parser(VizParser):
        def get_node_edges(self, node, relay_param, node_to_id):
            if isinstance(node, relay.Call):
                own = node_to_id[node]
                return VizNode(own, "Mine", "a\nb"), [VizEdge(node_to_id[node.op], own)]
            return TermVizParser().get_node_edges(node, relay_param, node_to_id)

    relay_viz.RelayVisualizer(program(), {}, TermPlotter(), Parser()).render()
    assert capsys.readouterr().out.endswith("`--Mine a, b\n   `--add \n")


def test_graphviz(tmp_path):
    plotter = DotPlotter(graph_attr={"color": "red"}, render_kwargs={"format": "svg"})
    relay_viz.RelayVisualizer(program(), None, plotter, DotVizParser()).render(str(tmp_path / "g"))
    source = (tmp_path / "g").read_text()
    assert "subgraph cluster_main" in source and "subgraph cluster_Twice" in source
    assert source.count("shape=ellipse") == 3 and source.count("shape=box") == 9
    assert "color=red" in source and "Call nn.softmax" in (tmp_path / "g.svg").read_text()

    plotter = DotPlotter(get_node_attr=lambda node: {"shape": "star"})
    plotter.create_graph('odd "name\\').node(VizNode("0", "<b>", ""))
    plotter.render(str(tmp_path / "h"))
    assert (tmp_path / "h.pdf").exists()
    assert "&lt;b&gt;" in graphviz.Source.from_file(tmp_path / "h").pipe("svg", encoding="utf-8")


def test_a_shared_node_is_expanded_under_each_prefix(capsys):
    y = relay.abs(x := relay.var("x", shape=(2,)))
    relay_viz.RelayVisualizer(baton.IRModule.from_expr(relay.Function([x], y * y + y))).render()
    assert capsys.readouterr().out.count("|--abs") == 3


def test_a_subclass_of_the_terminals_plotter(capsys):
    class Loud(TermGraph):
        def node(self, viz_node):
            super().node(VizNode(viz_node.identity, viz_node.type_name.upper(), viz_node.detail))

    class LoudPlotter(TermPlotter):
        def create_graph(self, name):
            self._name_to_graph[name] = Loud(name)
            return self._name_to_graph[name]

    relay_viz.RelayVisualizer(program(), {}, LoudPlotter(), TermVizParser()).render()
    assert "--CALL" in capsys.readouterr().out


def test_matches_and_constructors():
    module = relay.parse("""#[version = "0.0.5"]
      type Box { Full(int32), Empty }
      def @main(%x: int32) { match (Full(%x)) { Full(%y) => %y, _ => 0 } }""")
    for parser in (relay_viz.DefaultVizParser(), TermVizParser()):
        found = recorded(module, parser)
        assert {("Constructor", "Full"), ("Match", "Full(%y)\n_")} <= set(found.nodes.values())
        edges = [[found.nodes[end][0].split()[0] for end in edge] for edge in found.edges]
        assert [start for start, end in edges if end == "Match"] == ["Call", "Var(Input)", "Const"]
        assert ["Constructor", "Call"] in edges
