"""After `replace_onnxruntime()`, `import onnxruntime` gives Baton. Each case is a new process."""

import subprocess
import sys

import pytest

from baton.aliases import HOMES
from support.doc_examples import blocks
from support.small_models import output_of, start_python

REPLACE = "import sys, baton.runtime\nbaton.runtime.replace_onnxruntime()\n"

# NumPy lies beside the real package, so it is loaded before that folder is taken off the path.
UNINSTALL = """
import importlib.util, os, sys, numpy, baton
sys.path[:] = [x for x in sys.path if not os.path.exists(os.path.join(x, "onnxruntime"))]
assert not importlib.util.find_spec("onnxruntime")
"""

A_PACKAGE = """
import importlib.metadata, importlib.util
assert importlib.util.find_spec("onnxruntime")
import onnxruntime
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument
from onnxruntime.transformers.io_binding_helper import TypeHelper
assert importlib.metadata.version("onnxruntime") == onnxruntime.__version__

session = onnxruntime.InferenceSession(sys.argv[1], onnxruntime.SessionOptions())
dtype = TypeHelper.ort_type_to_numpy_type(session.get_inputs()[0].type)
(y,) = session.run(None, {"x": [[0] * 64] * 300}, onnxruntime.RunOptions())
print(dtype.__name__, *y.shape)
try:
    session.run(None, {})
except InvalidArgument:
    print("refused")
baton.runtime.replace_onnxruntime()
assert sys.modules["onnxruntime"] is onnxruntime
assert "onnxruntime_pybind11_state" not in open("/proc/self/maps").read()
"""


def words_of(code, *arguments):
    return output_of(start_python(code, *arguments)).split()


@pytest.mark.parametrize("before", ["", UNINSTALL], ids=["installed", "absent"])
def test_a_package_runs_its_model_on_baton(before, artifact):
    assert words_of(before + REPLACE + A_PACKAGE, artifact) == ["float32", "300", "160", "refused"]


def test_the_manuals_example():
    (example,) = (each for each in blocks("deploy", "python") if "replace_onnxruntime" in each)
    output_of(start_python(example))


def test_it_has_the_names_of_baton_runtime_and_says_what_it_lacks():
    homes = HOMES["baton.runtime"]
    names = " ".join(homes[x] for x in homes if ".inference" in x and "replacing" not in x).split()
    code = """
import onnxruntime
assert all(getattr(onnxruntime, x) is getattr(baton.runtime, x) for x in sys.argv[1:])
assert not hasattr(onnxruntime, "preload_dlls")
for statement in "onnxruntime.SparseTensor", "import onnxruntime.quantization":
    try:
        exec(statement)
    except (AttributeError, ImportError) as error:
        print(error)
"""
    attribute, module = output_of(start_python(REPLACE + code, *names)).splitlines()
    assert attribute == "Baton stands in for onnxruntime here, and has no 'SparseTensor'"
    assert "onnxruntime.quantization" in module


def test_it_is_refused_once_the_real_one_is_imported():
    code = """
import sys, onnxruntime, baton.runtime
path = list(sys.path)
try:
    baton.runtime.replace_onnxruntime()
except baton.BatonError as error:
    print(error)
assert sys.path == path and sys.modules["onnxruntime"] is onnxruntime
"""
    assert output_of(start_python(code)).startswith("onnxruntime is already imported")


def test_workers_of_multiprocessing_get_baton_too(tmp_path):
    (script := tmp_path / "serve.py").write_text("""
import multiprocessing

def engine():
    import onnxruntime
    return onnxruntime.InferenceSession.__module__.partition(".")[0]

if __name__ == "__main__":
    import baton.runtime
    baton.runtime.replace_onnxruntime()
    for method in "fork", "spawn", "forkserver":
        with multiprocessing.get_context(method).Pool(1) as pool:
            print(pool.apply(engine))
""")
    output = subprocess.check_output([sys.executable, script], text=True, timeout=300)
    assert output.split() == ["baton"] * 3


def test_check_does_not_take_baton_for_a_second_opinion(artifact):
    code = """
import numpy, pathlib
from baton.tools.check.peer import onnx_runtime_outputs
print(onnx_runtime_outputs(pathlib.Path(sys.argv[1]), {"x": numpy.ones((300, 64), "f4")}))
"""
    assert words_of(REPLACE + code, artifact) == ["None"]
