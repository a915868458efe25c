import subprocess
import sys
from pathlib import Path

import pytest

from baton.ir.dialect import SCHEMAS
from baton.tools import reference

FOLDER = Path(__file__).parents[2] / "docs" / "reference"


@pytest.fixture(scope="module")
def fresh_pages(tmp_path_factory):
    """From a new process, since other tests register passes of their own in this one."""
    folder = tmp_path_factory.mktemp("reference")
    subprocess.run([sys.executable, "-m", reference.__name__, folder], check=True)
    return folder


@pytest.mark.parametrize("name", reference.PAGES)
def test_page_is_current(name, fresh_pages):
    is_current = (FOLDER / name).read_bytes() == (fresh_pages / name).read_bytes()
    assert is_current, "run `./dev run python -m baton.tools.reference`"


def test_every_op_is_described():
    page = reference.render("ops.md")
    assert [name for name in SCHEMAS if f"### relay.{name}\n" not in page] == []
    assert '| `kernel_layout` | string | `"OIHW"` |' in page


def test_no_description_names_a_variable_of_tablegen():
    # On its right, TableGen's `#` takes a global's name for text.
    assert [name for name, op in SCHEMAS.items() if "Relay_" in op.description] == []


def test_a_pass_is_described_with_its_options(fresh_pages):
    assert "| `max-depth` | an integer | `256` |" in (fresh_pages / "passes.md").read_text()


def test_a_bar_stays_in_its_cell():
    assert reference.table(["x"], [["a | b"]]) == "| x |\n| --- |\n| a \\| b |"
