"""The page of `baton viz`, used with a mouse and a keyboard in a browser."""

import json

import pytest
from suite import exported

from baton.cli import main
from support.browser import CHROMIUM, open_page
from support.viz import PREFIX, attention_model, data_of

pytestmark = [
    pytest.mark.full,
    pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the PATH"),
]

FOLLOWED = "#details .current"

# Searches for a name in the last stage, and says what each stage shows on the way to the first.
# It runs in the page, since each of thousands of real clicks would wait for a frame.
WALK_BACK = """(name) => {
  const one = (selector) => document.querySelector(selector);
  const buttons = [...one("#stages").children].reverse();
  buttons[0].click();
  one("#search").value = name;
  one("#search").dispatchEvent(new Event("input"));
  one("#found button").click();
  return buttons.map((button, position) => {
    if (position) button.click();
    const shape = one(".node.current"), view = one("#canvas").getBoundingClientRect();
    const { left, right, top, bottom } = (shape ?? one(".node.neighbour")).getBoundingClientRect();
    const gaps = [left - view.left, view.right - right, top - view.top, view.bottom - bottom];
    return [one("#details .current").textContent, shape?.id ?? null, Math.min(...gaps) > 0];
  });
}"""


def make_page(model, folder, *flags):
    assert main(["viz", str(model), "-o", str(folder / "page.html"), "--threads", "1", *flags]) == 0
    return folder / "page.html"


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("viz")
    return make_page(attention_model(folder), folder, "--profile")


@pytest.fixture(scope="module")
def chromium(page):
    with open_page(page) as browser:
        yield browser


@pytest.fixture
def browser(chromium, page):
    chromium.open(page.as_uri())
    yield chromium
    assert chromium.reported("Runtime.exceptionThrown") == []


def find(browser, words):
    browser.press("/")
    browser.send("Input.insertText", text=words)
    browser.press("Enter", "Escape")


def selected(browser):
    """The number of the item that is drawn as selected."""
    found = browser.evaluate("document.querySelector('#canvas .current[id^=item]')?.id")
    return found and int(found.removeprefix("item"))


def is_inside(browser, inner, outer="#canvas"):
    a, b = browser.box(inner), browser.box(outer)
    return all(
        b[x] <= a[x] + 1 and a[y] <= b[y] + 1 for x, y in [("left", "right"), ("top", "bottom")]
    )


def has_focus(browser, selector):
    return browser.evaluate(f"document.activeElement.matches({selector!r})")


def reads_an_input(items, number):
    operands = (x for x, _ in items[number]["operands"] if x is not None)
    return items[number]["kind"] == "input" or any(reads_an_input(items, x) for x in operands)


def assert_every_name_leads_back(browser, page):
    stages = [stage["items"] for stage in data_of(page)["stages"]]
    names = dict.fromkeys(name for items in stages for item in items for name in item["sources"])
    assert names
    browser.open(page.as_uri())
    # Laying out the labels would take most of the time.
    browser.evaluate("document.querySelector('style').append('#canvas text { display: none }')")
    for name in names:
        seen = browser.evaluate(f"({WALK_BACK})({json.dumps(name)})")
        for items, (followed, shape, is_in_view) in zip(reversed(stages), seen, strict=True):
            having = [x for x, item in enumerate(items) if name in item["sources"]]
            having = [x for x in having if items[x]["kind"] == "op"]
            # Not a weight's transform, wherever the node has an op on the data.
            wanted = [f"item{x}" for x in having if reads_an_input(items, x)]
            assert shape in (wanted or [f"item{x}" for x in having] or [None]), name
            assert followed == name and is_in_view, name
        assert shape, f"{name} is not in the first stage"


def test_every_source_name_leads_back_to_its_node(browser, page):
    assert_every_name_leads_back(browser, page)


def test_every_source_name_of_minilm_leads_back_to_its_node(browser, tmp_path):
    assert_every_name_leads_back(browser, make_page(exported("minilm"), tmp_path))


def test_a_click_follows_the_name_that_it_chose(page, browser):
    items = data_of(page)["stages"][-1]["items"]
    slices = [number for number, item in enumerate(items) if item["title"] == "strided_slice"]
    for number, name in zip(slices, ("query_bias", "key_bias", "value_bias"), strict=True):
        browser.click("#stages > :last-child")
        browser.click("#zoom-fit")
        browser.click(f"#item{number}")
        browser.click("#stages > :first-child")
        assert (browser.text("#details h1"), browser.text(FOLLOWED)) == ("add", PREFIX + name)
        browser.click("#stages > :last-child")
        assert selected(browser) == number

    find(browser, PREFIX + "query")
    browser.click(f"{FOLLOWED} + button")
    assert browser.text(".node.current text:last-of-type").endswith("/key +2")
    browser.click("#stages > :first-child")
    assert browser.text(".node.current text:last-of-type").endswith("/key")


def test_a_group_leads_back_to_its_main_op(page, browser):
    schedules = [row["schedule"] for row in data_of(page)["kernels"]["rows"]]
    (position,) = (x for x, schedule in enumerate(schedules, 1) if "attention" in schedule)
    browser.click(f"tbody tr:nth-child({position})")
    browser.click("#stages > :first-child")
    assert browser.text(FOLLOWED) == PREFIX + "scores"
    assert browser.text("#details h1") == "nn.matmul"


def test_an_op_has_the_time_of_the_group_that_does_its_work(page):
    first, *_, last = (stage["items"] for stage in data_of(page)["stages"])
    name = PREFIX + "key_bias"
    kernels = {x["title"]: x["kernel"] for x in last if name in x["sources"]}
    (imported,) = (item for item in first if name in item["sources"])
    assert imported["kernel"] == kernels["add"] != kernels["strided_slice"]


def test_a_selection_outlasts_a_stage_that_lacks_it(browser):
    browser.click("#stages > :first-child")
    find(browser, PREFIX + "there")
    before = selected(browser)
    browser.click("#stages > :last-child")
    assert selected(browser) is None and "Not in this stage" in browser.text("#details")
    assert is_inside(browser, ".node.neighbour")
    browser.click("#stages > :first-child")
    assert selected(browser) == before


@pytest.mark.parametrize(("right", "down"), [(9000, 9000), (-9000, -9000)])
def test_the_graph_cannot_be_lost(browser, right, down):
    browser.drag("#canvas", right, down)
    graph, view = browser.box(".graph"), browser.box("#canvas")
    assert graph["left"] - 1 <= view["x"] + view["width"] / 2 <= graph["right"] + 1
    assert graph["top"] - 1 <= view["y"] + view["height"] / 2 <= graph["bottom"] + 1

    assert not is_inside(browser, "#item0")
    browser.click("#miniature-0")
    assert is_inside(browser, "#item0") and is_inside(browser, "#miniature-0", "#window")


def test_a_group_that_is_wider_than_the_view_shows_its_time(browser):
    browser.resize(900, 600)
    browser.press("k")
    fitted = []
    for _ in range(browser.evaluate("document.querySelectorAll('tbody tr').length")):
        browser.press("Enter", "ArrowDown")
        assert is_inside(browser, ".cluster.current text")
        fitted.append(browser.box(".cluster.current")["width"] < browser.box("#canvas")["width"])
    assert not all(fitted)


def test_the_panel_starts_at_the_top_for_each_item(browser):
    browser.resize(1000, 400)
    find(browser, PREFIX + "query")
    assert browser.evaluate("details.scrollTop = 200, details.scrollTop") == 200
    find(browser, PREFIX + "conv")
    assert browser.evaluate("details.scrollTop") == 0


@pytest.mark.parametrize("words", ["/a.model", "long.names", "value_bias"])
def test_the_searched_part_of_a_name_is_shown(browser, words):
    find(browser, words)
    assert browser.text("#found mark") == words and is_inside(browser, "#found mark", "#found")
    assert words in browser.text(".node.current text:last-of-type")


def test_the_keyboard_reaches_everything(browser):
    browser.press("/", *"bias", "ArrowDown", "ArrowDown", "Enter")
    assert has_focus(browser, "#found .current") and browser.text("#details h1") == "strided_slice"
    browser.press("/", "Escape", "[")
    assert (
        has_focus(browser, "#canvas")
        and browser.evaluate("document.querySelector('input').value") == "bias"
    )
    assert browser.text("#stages .current").startswith("fuse")

    browser.press(*["Tab"] * 4)
    assert has_focus(browser, FOLLOWED)
    browser.press("ArrowDown", "Enter")
    assert browser.text("#details h1") == "add" and has_focus(browser, FOLLOWED)
    browser.press("Tab", "End", "Enter")
    assert has_focus(browser, "tbody tr.current:last-child")
    browser.press("Escape", "Escape")
    assert selected(browser) is None
