"""A program that was written against a release must keep working, so no line may go or narrow.

After an addition, store the list again: `cd test; ../dev run python -m support.public_names`.
"""

from pathlib import Path

from support.small_models import output_of, start_python

STORED = Path(__file__).with_name("public_names.txt")

# In a new process, since other tests register passes and load modules of their own.
LIST = "from support.public_names import public_names; print(*public_names(), sep='\\n')"


def test_the_public_names_and_signatures_are_the_stored_ones():
    found = set(output_of(start_python(LIST, PYTHONPATH=str(STORED.parents[1]))).splitlines())
    stored = set(STORED.read_text().splitlines())
    assert sorted(stored - found) == [], "these were promised"
    assert sorted(found - stored) == [], "these are new"
