"""int8 versions of the benchmark models, by Baton's tool and by ONNX Runtime's."""

import subprocess
import sys
from pathlib import Path

import numpy as np
from suite import CACHE, downloaded, exported

HUB_MINILM = "Xenova/all-MiniLM-L6-v2"
_CALIBRATION_IMAGES = 16


def images(count: int, seed: int, size: int = 224) -> np.ndarray:
    """Noise with the 1/f spectrum and the correlated channels of normalised photographs."""
    generator, frequencies = np.random.default_rng(seed), np.fft.fftfreq(size)
    radius = np.maximum(np.hypot(frequencies[:, None], frequencies), 1 / size)
    grey, colour = (generator.standard_normal((count, n, size, size)) for n in (1, 3))
    x = np.fft.ifft2(np.fft.fft2(grey + 0.4 * colour) / radius).real
    return (x / x.std((1, 2, 3), keepdims=True)).clip(-2.1, 2.6).astype(np.float32)


def calibration(name: str) -> dict[str, np.ndarray]:
    """Images other than the model's sample. Text needs no calibration, so its sample serves."""
    sample = dict(np.load(exported(name).with_suffix(".npz")))
    if "pixel_values" not in sample:
        return sample
    return {"pixel_values": images(_CALIBRATION_IMAGES, 1, sample["pixel_values"].shape[-1])}


def by_baton(name: str, folder: Path) -> Path:
    """The artifact that `baton quantize` makes."""
    data, output = folder / f"{name}-calibration.npz", folder / f"{name}-int8.baton"
    np.savez(data, allow_pickle=False, **calibration(name))
    command = [str(Path(sys.executable).with_name("baton")), "quantize", "--no-report"]
    subprocess.run([*command, exported(name), "--calibration", data, "-o", output], check=True)
    return output


def by_onnx_runtime(name: str) -> Path:
    """Per-channel QDQ for images, and dynamic quantization for text, as its guide advises."""
    from onnxruntime import quantization

    path, data = CACHE / f"{name}-ort-int8.onnx", calibration(name)
    if path.exists():
        return path
    draft = path.with_suffix(".draft.onnx")
    if "pixel_values" in data:
        batches = ({"pixel_values": image[None]} for image in data["pixel_values"])

        class Reader(quantization.CalibrationDataReader):
            def get_next(self) -> dict[str, np.ndarray] | None:
                return next(batches, None)

        unsigned = quantization.QuantType.QUInt8
        quantization.quantize_static(
            exported(name), draft, Reader(), per_channel=True, activation_type=unsigned
        )
    else:
        quantization.quantize_dynamic(exported(name), draft, per_channel=True)
    return draft.replace(path)


def hub_minilm() -> tuple[Path, Path]:
    """The float32 file and the int8 one."""
    files = "onnx/model.onnx", "onnx/model_quantized.onnx"
    folder = downloaded(HUB_MINILM, *files)
    return folder / files[0], folder / files[1]
