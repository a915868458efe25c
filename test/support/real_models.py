"""Real models, exported or downloaded on first use into the user's cache."""

import fcntl
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "baton/models"

BENCHMARK_MODELS = ["resnet18", "resnet50", "mobilenetv2", "minilm", "distilgpt2", "vit-base"]
EXTRA_MODELS = [
    *("smollm2", "smollm2-decode", "efficientnet-b0", "regnet"),
    *("swin-tiny", "segformer-b0", "encodec-decoder"),
]


@contextmanager
def _one_at_a_time():
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _run_with_peers(*command):
    subprocess.run([ROOT / "dev", "peers", *command], check=True)


def exported(name, old_opset=None):
    """The path of NAME.onnx. Sample inputs are beside it, in NAME.npz."""
    folder = CACHE / f"opset{old_opset}" if old_opset else CACHE
    script = "export_models.py" if name in BENCHMARK_MODELS else "export_extra.py"
    options = ["--old-opset", str(old_opset)] if old_opset else []
    with _one_at_a_time():
        # The inputs are written last, so they show that an export was finished.
        if not (folder / f"{name}.npz").exists():
            _run_with_peers("python", ROOT / "benchmarks" / script, folder, name, *options)
    return folder / f"{name}.onnx"


def downloaded(repository, *files):
    """A folder with these files of a model on the Hugging Face hub."""
    folder = CACHE / repository
    with _one_at_a_time():
        if not all((folder / file).exists() for file in files):
            _run_with_peers("hf", "download", repository, *files, "--local-dir", folder)
    return folder
