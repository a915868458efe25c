import re
from xml.etree import ElementTree

import onnx
import pytest

from baton.cli import main
from baton.ir.dialect import build_if, build_while, ops
from baton.ir.module import write_module
from baton.tools.viz.drawing import to_lines, to_svg
from baton.tools.viz.graph import Item, read_graph
from support.browser import CHROMIUM, open_page
from support.onnx_models import parse
from support.programs import random, trace
from support.viz import PREFIX, attention_model, data_of

ODD_NAMES = [
    "</script><img src=x onerror=alert(1)>",
    '<b>"quoted" &amp; \\N $data</b>\\',
    "two\nlines \x1b[31m 名前",
]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    proto = parse(
        """m (float[16, 32] x) => (float[16, 32] y) {
            a = MatMul(x, w)  b = Relu(a)  c = Softmax(b)  y = Add(c, x) }"""
    )
    proto.graph.initializer.append(onnx.numpy_helper.from_array(random(32, 32), "w"))
    for node, name in zip(proto.graph.node, [*ODD_NAMES, "/last/Add"], strict=True):
        node.name = name
    onnx.save(proto, path := tmp_path_factory.mktemp("viz") / "m.onnx")
    return path


def viz(model, suffix, *flags):
    output = model.with_name(f"{len(flags)}{suffix}")
    assert main(["viz", str(model), "-o", str(output), *flags]) == 0
    return output


def texts_of(svg):
    return [each.text for each in ElementTree.fromstring(svg).iterfind(".//{*}text")]


@pytest.fixture(scope="module")
def page(model):
    return viz(model, ".html", "--profile", "--threads", "1")


def test_the_page_has_each_stage_and_the_profile(page):
    data = data_of(page)
    first, *_, last = data["stages"]
    assert first["name"] == "imported" and "relay-fuse" in [x["name"] for x in data["stages"]]
    assert set(ODD_NAMES) <= {name for item in first["items"] for name in item["sources"]}
    groups = [item for item in last["items"] if item["kind"] == "fused"]
    rows = data["kernels"]["rows"]
    assert sum(x["milliseconds"] for x in groups) == pytest.approx(sum(x["ms"] for x in rows))
    product = next(item for item in first["items"] if ODD_NAMES[0] in item["sources"])
    assert re.fullmatch(r"%\d+ = relay.nn.matmul %arg0, .*", product["ir"])
    assert "matmul" in rows[product["kernel"]]["schedule"]
    assert ODD_NAMES[0] in rows[product["kernel"]]["nodes"]


def test_names_stay_text_in_svg_and_on_a_terminal(model, capsys):
    texts = texts_of(viz(model, ".svg", "--stage", "imported").read_text())
    assert ODD_NAMES[1] in texts and r"two\nlines \x1b[31m 名前" in texts
    assert main(["viz", str(model)]) == 0
    printed = capsys.readouterr().out
    assert re.search(r"^fused:\n  %\d+ = nn\.", printed, re.M) and "\x1b" not in printed


def test_an_offloaded_group_is_a_box(model):
    source = viz(model, ".dot", "--offload", "dnnl").read_text()
    assert re.search(r"subgraph cluster\d+ {[^}]*offloaded to dnnl[^}]*nn\.(dense|matmul)", source)


@pytest.mark.full
def test_kernels_are_matched_to_ops_that_have_no_names(tmp_path):
    module, _ = trace(lambda x: ops.nn.softmax(ops.nn.dense(x, x)), random(9, 9))
    write_module(module, tmp_path / "m.mlir")
    data = data_of(viz(tmp_path / "m.mlir", ".html", "--profile", "-O0", "--threads", "1"))
    ops_ = [item for item in data["stages"][-1]["items"] if item["kind"] == "op"]
    schedules = [data["kernels"]["rows"][item["kernel"]]["schedule"] for item in ops_]
    assert ["matmul" in schedule for schedule in schedules] == [True, False]


def test_ops_with_no_names_are_known_by_their_places(tmp_path):
    (path := tmp_path / "m.mlir").write_text(
        """func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
          %0 = relay.exp %x : (tensor<2xf32>) -> tensor<2xf32>
          %1 = relay.exp %0 : (tensor<2xf32>) -> tensor<2xf32> loc(unknown)
          return %1 : tensor<2xf32>
        }"""
    )
    for stage in data_of(viz(path, ".html"))["stages"]:
        first, second = (item["sources"] for item in stage["items"] if item["kind"] == "op")
        assert re.fullmatch(r".*\b2\D+16", *first) and second == ["op 1"]


def test_a_long_title_leaves_room_for_the_time():
    items = [Item("fused", "pattern" * 9, None, milliseconds=1.5), Item("op", "exp", 0, "float32")]
    assert texts_of(to_svg(items))[0].endswith("… 1.500 ms")


def test_offloading_keeps_all_the_names_of_a_merged_op(tmp_path):
    stages = data_of(viz(attention_model(tmp_path), ".html", "--offload", "dnnl"))["stages"]
    sources = [item["sources"] for item in stages[-1]["items"] if item["kind"] == "op"]
    assert [f"{PREFIX}{name}" for name in ("query", "key", "value")] in sources


def loop_and_branch(x):
    def is_small(value):
        return ops.less(ops.sum(value), ops.constant(9, "float32"))

    grown = build_while(x, is_small, ops.exp)
    return build_if(is_small(x), lambda: ops.tanh(grown), lambda: x)


@pytest.mark.full
def test_time_inside_a_loop_goes_to_its_groups(tmp_path, capsys):
    write_module(trace(loop_and_branch, random(3))[0], tmp_path / "m.mlir")
    assert main(["viz", str(tmp_path / "m.mlir"), "--profile", "--threads", "1"]) == 0
    assert re.search(
        r"^body:\n.*\n  fused [\d.]+ ms:\n    %\d+ = exp", capsys.readouterr().out, re.M
    )


def test_the_blocks_of_a_function_are_boxes(tmp_path):
    (path := tmp_path / "m.mlir").write_text(
        """func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
          cf.br ^end(%x : tensor<2xf32>)
        ^end(%y: tensor<2xf32>):
          %0 = relay.exp %y : (tensor<2xf32>) -> tensor<2xf32>
          return %0 : tensor<2xf32>
        }"""
    )
    items = data_of(viz(path, ".html"))["stages"][0]["items"]
    assert [item["title"] for item in items[1:5]] == ["cf.br", "block 1", "argument", "exp"]


def test_branches_and_loops_are_boxes():
    items = read_graph(trace(loop_and_branch, random(3))[0])
    assert {"test", "body", "then", "else"} <= set(texts_of(to_svg(items)))
    assert re.search(r"^then:\n  %\d+ = tanh\(", "\n".join(to_lines(items)), re.M)


@pytest.mark.parametrize(
    ("flags", "message"), [(["-o", "x.png"], "must end in"), (["--stage", "x"], "imported, ")]
)
def test_wrong_usage(model, capsys, flags, message):
    assert main(["viz", str(model), *flags]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.full
@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the PATH")
def test_in_a_browser(page):
    with open_page(page) as browser:
        browser.type("#search", "onerror")
        browser.click("#found button")
        assert ODD_NAMES[0] in browser.text("#details") and "relay.nn." in browser.text("pre")
        assert "matmul" in browser.text("tr.current")

        before = browser.box(".node.current")
        browser.drag("#canvas", 40, -30)
        moved = browser.box(".node.current")
        assert (moved["x"], moved["y"]) == pytest.approx(
            (before["x"] + 40, before["y"] - 30), abs=1
        )
        browser.click("#zoom-out")
        assert browser.box(".node.current")["width"] < 0.8 * before["width"]

        browser.click("#stages button")
        assert browser.evaluate("document.querySelectorAll('.cluster').length") == 0
        assert ODD_NAMES[0] in browser.text("#details"), "the selection follows its source node"
        browser.click("#zoom-fit")
        browser.click("#item0")
        assert browser.text("#details h1") == "x"
        browser.click("tbody tr")
        assert browser.text("#details h1") == "fused"

        assert browser.evaluate("document.querySelectorAll('img, b').length") == 0
        requests = browser.reported("Network.requestWillBeSent")
        assert [each["request"]["url"] for each in requests] == [page.as_uri()]
        assert (
            browser.reported("Runtime.exceptionThrown") + browser.reported("Log.entryAdded") == []
        )


def test_what_cannot_be_compiled_is_still_drawn(tmp_path, capsys):
    (path := tmp_path / "m.relay").write_text(
        """#[version = "0.0.5"]
        def @f(%n: int32) -> int32 { if (%n <= 1) { 1 } else { %n * @f(%n - 1) } }
        def @main(%n: int32) { @f(%n) }"""
    )
    assert main(["viz", str(path)]) == 0
    printed = capsys.readouterr()
    assert "@f:" in printed.out and "call @f(" in printed.out and "is recursive" in printed.err
    assert main(["viz", str(path), "--profile"]) == 1
