"""The example that streams a chat model's answer."""

import subprocess
import sys

import pytest
from decoder_models import from_model_builder
from suite import ROOT, run_with_peers

pytestmark = pytest.mark.full

# Only the peers' environment has a tokenizer. It goes last, so that it hides none of Baton's own.
WITH_PEERS = (
    "import runpy, sys; sys.path.append(sys.argv.pop(1)); del sys.argv[0];"
    "runpy.run_path(sys.argv[0], run_name='__main__')"
)


def test_it_answers_and_then_stops():
    where = "import sysconfig; print(sysconfig.get_path('platlib'))"
    packages, folder = (
        run_with_peers("python", "-c", where).strip(),
        from_model_builder("int4").parent,
    )
    script, question = ROOT / "examples/generate.py", "What is the capital of France?"
    command = [sys.executable, "-c", WITH_PEERS, packages, script, folder, question]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "Paris" in text and "<|" not in text and text.endswith(".\n")
