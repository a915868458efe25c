"""Packages that call ONNX Runtime do their main jobs on Baton, unchanged, with the same results."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from suite import ROOT, downloaded, run_with_peers

from support.packages import install, run_job
from support.programs import assert_close

pytestmark = pytest.mark.full

TOKENIZER = "config.json", "tokenizer.json", "tokenizer_config.json"
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
SPEECH = "The orchestra waited in silence. Then she raised her baton, and the music began."


@pytest.fixture(scope="module")
def sites():
    return install()


@pytest.fixture
def compare(sites, tmp_path):
    """Runs a job on ONNX Runtime, and on Baton both with and without that installed."""

    def run(*job, tolerance=None):
        wanted = run_job(sites, tmp_path / "onnxruntime", "onnxruntime", *job)
        for engine in ("baton alone", "baton"):
            found = run_job(sites, tmp_path / engine, engine, *job)
            assert found.keys() == wanted.keys()
            for name, value in wanted.items():
                if value.dtype.kind == "U":
                    assert found[name].tolist() == value.tolist()
                else:
                    assert_close(found[name], value, tolerance)
        return found

    return run


def minilm():
    files = "onnx/model.onnx", "special_tokens_map.json", *TOKENIZER
    return downloaded("Xenova/all-MiniLM-L6-v2", *files)


def voice():
    return downloaded("rhasspy/piper-voices", VOICE, f"{VOICE}.json") / VOICE


def assert_finds_the_paraphrase(embeddings):
    itself, paraphrase, unrelated = embeddings @ embeddings[0]
    assert itself == pytest.approx(1, abs=1e-5) and paraphrase > unrelated + 0.2


def test_optimum_extracts_features(compare):
    found = compare("optimum_features", minilm())
    np.testing.assert_array_equal(found["plain"], found["bound"])


def test_optimum_exports_a_decoder_and_generates(compare):
    files = "model.safetensors", "generation_config.json", *TOKENIZER
    found = compare("optimum_generation", downloaded("distilbert/distilgpt2", *files))
    assert len(found["plain logits"]) == 12
    np.testing.assert_array_equal(found["plain logits"], found["bound logits"])


def test_sentence_transformers(compare):
    files = "model.safetensors", "modules.json", "1_Pooling/config.json", *TOKENIZER
    folder = downloaded("sentence-transformers/all-MiniLM-L6-v2", *files)
    assert_finds_the_paraphrase(compare("sentence_transformers", folder)["batch"])


def test_fastembed(compare):
    assert_finds_the_paraphrase(compare("fastembed", minilm(), "onnx/model.onnx")["batch"])


def test_fastembed_with_fused_attention(compare, tmp_path):
    """Its default models have been through ONNX Runtime's optimiser for transformers."""
    ignored = shutil.ignore_patterns("onnx", ".cache")
    folder = shutil.copytree(minilm(), tmp_path / "model", ignore=ignored)
    run_with_peers(
        *("python", "-m", "onnxruntime.transformers.optimizer", "--opt_level", "0"),
        *("--input", minilm() / "onnx/model.onnx", "--output", path := folder / "fused.onnx"),
    )
    assert b"\x22\x09Attention" in path.read_bytes()  # as a node's `op_type`
    assert_finds_the_paraphrase(compare("fastembed", folder, path.name)["batch"])


def test_magika(compare):
    paths = Path(__file__), ROOT / "docs/deploy.md", ROOT / "examples/c/classify.c"
    assert compare("magika", *paths)["labels"].tolist() == ["python", "markdown", "c"]


def test_rapidocr(compare):
    lines = ["Compiled means compiled", "Invoice 20417", "Total due"]
    assert compare("rapidocr", *lines)["lines"].tolist() == lines


def test_silero_vad(compare, sites, tmp_path):
    """Two sentences, with a second of silence around each."""
    sentences = run_job(sites, tmp_path / "speech", "onnxruntime", "piper", voice(), SPEECH)
    silence = np.zeros(22050)
    audio = np.concatenate([silence, *(x for each in sentences.values() for x in (each, silence))])
    resampled = np.interp(np.arange(0, len(audio), 22050 / 16000), np.arange(len(audio)), audio)
    np.save(path := tmp_path / "speech.npy", resampled.astype(np.float32))
    # Where speech starts, ONNX Runtime is itself 4e-5 from the package's model in PyTorch.
    spans = compare("silero_vad", path, tolerance=1e-4)["spans at 16000"] / 16000
    assert len(spans) >= 2 and 0.8 < spans[0, 0] < 1.3


def test_piper(compare):
    # ONNX Runtime differs from itself by 7e-5 between its levels of optimisation.
    found = compare("piper", voice(), SPEECH, tolerance=2e-4)
    assert len(found) == 2 and all(len(audio) > 22050 for audio in found.values())
