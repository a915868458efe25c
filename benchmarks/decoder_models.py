"""Decoders with caches, as three tools write them. Each is exported on first use."""

import fcntl
import os
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from suite import CACHE, ROOT

type Weights = Literal["float32", "int4"]

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
WHISPER = "openai/whisper-tiny"
FLAN_T5 = "google/flan-t5-small"

_DECODERS = CACHE / "decoders"
_TASKS = {WHISPER: "automatic-speech-recognition", FLAN_T5: "text2text-generation"}
# PyTorch goes first, since the builder's wheel would load the system's older C++ library.
_BUILDER = (
    "import runpy, torch; runpy.run_module('onnxruntime_genai.models.builder', run_name='__main__')"
)


def _run(environment: str, *command: str | Path) -> None:
    env = os.environ | {"HF_HUB_DISABLE_TELEMETRY": "1", "ORT_DISABLE_TELEMETRY": "1"}
    file = ROOT / "benchmarks" / environment
    subprocess.run([ROOT / "dev", "in", file, *command], env=env, check=True)


def _cached(repository: str, tool: str, write: Callable[[Path], None]) -> Path:
    """A folder that `write` has filled. It gets its name only once it is complete."""
    folder = _DECODERS / f"{Path(repository).name}-{tool}"
    partial = folder.with_name(f"{folder.name}.partial")
    _DECODERS.mkdir(parents=True, exist_ok=True)
    with folder.with_name(f"{folder.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            write(partial)
            partial.rename(folder)
    return folder


def from_pytorch(weights: Weights = "float32", repository: str = SMOLLM2) -> Path:
    """PyTorch's export, in standard ops. With 4-bit weights its products are `MatMulNBits`."""

    def write(folder: Path) -> None:
        _run("environment.yml", "python", ROOT / "benchmarks/export_decoder.py", repository, folder)

    return _cached(repository, "pytorch", write) / f"{weights}.onnx"


def from_model_builder(weights: Weights = "float32", repository: str = SMOLLM2) -> Path:
    """What `onnxruntime-genai`'s builder makes for a CPU. Its configuration is beside it."""

    def write(folder: Path) -> None:
        precision = {"float32": "fp32", "int4": "int4"}[weights]
        _run(
            "model_builder.yml",
            *("python", "-c", _BUILDER, "--model_name", repository),
            *("--precision", precision, "--execution_provider", "cpu"),
            *("--output", folder, "--cache_dir", _DECODERS / "downloads"),
            *("--extra_options", "hf_token=false"),
        )

    return _cached(repository, f"builder-{weights}", write) / "model.onnx"


def from_optimum(repository: str) -> tuple[Path, Path]:
    """The encoder of `WHISPER` or `FLAN_T5`, and its merged decoder."""

    def write(folder: Path) -> None:
        task = f"{_TASKS[repository]}-with-past"
        command = "optimum-cli", "export", "onnx", "--model", repository, "--task", task
        _run("optimum.yml", *command, folder)

    folder = _cached(repository, "optimum", write)
    return folder / "encoder_model.onnx", folder / "decoder_model_merged.onnx"
