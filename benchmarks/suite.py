"""The benchmark models. Each is exported on first use, into the user's cache."""

import fcntl
import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "baton/models"

_MAIN = ["resnet18", "resnet50", "mobilenetv2", "minilm", "distilgpt2", "vit-base"]
SETS = {
    "main": _MAIN,
    "extra": [
        *("smollm2", "smollm2-decode", "efficientnet-b0", "regnet"),
        *("swin-tiny", "segformer-b0", "encodec-decoder"),
        *("whisper-encoder", "bert-base-batch4", "resnet50-subnormal"),
    ],
    "sizes": [*(f"{name}-batch8" for name in _MAIN), "minilm-512", "distilgpt2-512"],
    "cross-attention": ["whisper-decoder", "detr"],
}
_SCRIPTS = {"main": "export_models.py", "extra": "export_extra.py", "sizes": "export_sizes.py"}
_SCRIPTS["cross-attention"] = _SCRIPTS["extra"]

CHOICES = [*SETS, *(name for names in SETS.values() for name in names)]


def expand(names: Sequence[str]) -> list[str]:
    """Models' names, given those of models or of sets. By default, the main set."""
    return [model for name in names or ["main"] for model in SETS.get(name, [name])]


@contextmanager
def _one_at_a_time() -> Iterator[None]:
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def run_with_peers(*command: str | Path) -> str:
    """Run a command where PyTorch and OpenVINO are, and give its output."""
    env = os.environ | {"HF_HUB_DISABLE_TELEMETRY": "1", "ORT_DISABLE_TELEMETRY": "1"}
    return subprocess.check_output([ROOT / "dev", "peers", *command], env=env, text=True)


def exported(name: str, old_opset: int | None = None, *, open_axes: bool = False) -> Path:
    """The path of NAME.onnx. Sample inputs are beside it, in NAME.npz."""
    folder = CACHE / f"opset{old_opset}" if old_opset else CACHE
    (script,) = (_SCRIPTS[key] for key, names in SETS.items() if name in names)
    options = ["--old-opset", str(old_opset)] if old_opset else []
    if open_axes:
        folder, options = folder / "open", [*options, "--open-axes"]
    with _one_at_a_time():
        # The inputs are written last, so they show that an export was finished.
        if not (folder / f"{name}.npz").exists():
            run_with_peers("python", ROOT / "benchmarks" / script, folder, name, *options)
    return folder / f"{name}.onnx"


def downloaded(repository: str, *files: str) -> Path:
    """A folder with these files of a model on the Hugging Face hub."""
    folder = CACHE / repository
    with _one_at_a_time():
        if not all((folder / file).exists() for file in files):
            run_with_peers("hf", "download", repository, *files, "--local-dir", folder)
    return folder
