"""The main job of each package, written as its own manual has it. Run by `packages.run_job`."""

import importlib.util
import sys
import tempfile
from pathlib import Path

import numpy as np

SENTENCES = [
    "A man is playing the guitar.",
    "Somebody makes music on a stringed instrument, late into the night.",
    "Taxes",
]


def optimum_features(folder):
    from optimum.onnxruntime import ORTModelForFeatureExtraction
    from transformers import AutoTokenizer

    tokens = AutoTokenizer.from_pretrained(folder)(SENTENCES, padding=True, return_tensors="pt")
    model = ORTModelForFeatureExtraction.from_pretrained(
        folder, subfolder="onnx", file_name="model.onnx"
    )
    plain = model(**tokens).last_hidden_state
    model.use_io_binding = True
    return {"plain": plain.numpy(), "bound": model(**tokens).last_hidden_state.numpy()}


def optimum_generation(folder):
    from optimum.onnxruntime import ORTModelForCausalLM
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(folder)
    prompt = tokenizer("The conductor raised her baton, and", return_tensors="pt")
    model, results = ORTModelForCausalLM.from_pretrained(folder, export=True), {}
    for name, model.use_io_binding in ("plain", False), ("bound", True):
        output = model.generate(
            **prompt, max_new_tokens=12, output_logits=True, return_dict_in_generate=True
        )
        results[f"{name} tokens"] = output.sequences.numpy()
        results[f"{name} logits"] = np.stack(output.logits)
    return results


def sentence_transformers(folder):
    from sentence_transformers import SentenceTransformer

    # The folder has no ONNX model, so the package exports one.
    model = SentenceTransformer(folder, backend="onnx")
    return {"batch": model.encode(SENTENCES), "single": model.encode(SENTENCES[1])}


def fastembed(folder, file):
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    source = ModelSource(hf="Xenova/all-MiniLM-L6-v2")
    TextEmbedding.add_custom_model("minilm", PoolingType.MEAN, True, source, 384, file)
    model = TextEmbedding("minilm", cache_dir="cache", specific_model_path=folder)
    return {"batch": list(model.embed(SENTENCES)), "single": list(model.query_embed("guitar"))}


def magika(*paths):
    from magika import Magika

    found = Magika().identify_paths(paths)
    return {
        "labels": [str(each.dl.label) for each in found],
        "scores": np.float32([each.score for each in found]),
    }


def rapidocr(*lines):
    import cv2
    from rapidocr import RapidOCR

    image = np.full((70 * len(lines) + 30, 640, 3), 255, np.uint8)
    for row, line in enumerate(lines, start=1):
        cv2.putText(image, line, (20, 70 * row), cv2.FONT_HERSHEY_SIMPLEX, 1.2, (0, 0, 0), 2)
    found = RapidOCR()(image)
    return {"lines": found.txts, "boxes": found.boxes, "scores": np.float32(found.scores)}


def silero_vad(path):
    import torch
    from silero_vad import get_speech_timestamps, load_silero_vad

    audio, model, results = torch.from_numpy(np.load(path)), load_silero_vad(onnx=True), {}
    # The model has a branch for each rate.
    for rate, samples in (16000, audio), (8000, audio[::2]):
        spans = get_speech_timestamps(samples, model, sampling_rate=rate)
        results[f"spans at {rate}"] = [(each["start"], each["end"]) for each in spans]
        results[f"probabilities at {rate}"] = model.audio_forward(samples, rate).numpy()
    return results


def piper(path, text):
    from piper import PiperVoice, SynthesisConfig

    chunks = PiperVoice.load(path).synthesize(text, SynthesisConfig(noise_scale=0, noise_w_scale=0))
    return {f"sentence {i}": chunk.audio_float_array for i, chunk in enumerate(chunks)}


def _without(folder, *packages):
    """A folder that has all of this one but these packages and their metadata."""
    if not any((Path(folder) / name).exists() for name in packages):
        return folder
    copy = Path(tempfile.mkdtemp(dir=Path.cwd()))
    for entry in Path(folder).iterdir():
        if entry.name.partition("-")[0] not in packages:
            (copy / entry.name).symlink_to(entry)
    return str(copy)


def _forbid_the_network():
    """Gives the list of attempts, since a package may swallow the error."""
    attempts = []

    def audit(event, arguments):
        if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
            attempts.append((event, arguments))
            raise OSError("a job may not use the network")

    sys.addaudithook(audit)
    return attempts


def _replace_onnxruntime():
    """Gives a list that grows with each run of a compiled model."""
    import baton.runtime

    baton.runtime.replace_onnxruntime()
    runs, run = [], baton.runtime.Model.run
    baton.runtime.Model.run = lambda *arguments: runs.append(1) or run(*arguments)
    return runs


def main(packages, peers, engine, job, *arguments):
    # Baton's own environment comes before the benchmarks', whose `kernels` is an optional part of
    # a newer `transformers` than Optimum takes.
    sys.path[:] = [packages, *sys.path, _without(peers, "kernels")]
    if engine == "baton alone":
        sys.path[:] = [_without(folder, "onnxruntime") for folder in sys.path]
    assert bool(importlib.util.find_spec("onnxruntime")) == (engine != "baton alone")
    attempts, is_baton = _forbid_the_network(), engine != "onnxruntime"
    runs = _replace_onnxruntime() if is_baton else []

    results = globals()[job](*arguments)

    is_loaded = "onnxruntime_pybind11_state" in Path("/proc/self/maps").read_text()
    assert (bool(runs), is_loaded) == (is_baton, not is_baton), "the wrong engine ran the model"
    assert not attempts, attempts
    np.savez("results.npz", **results)


if __name__ == "__main__":
    main(*sys.argv[1:])
