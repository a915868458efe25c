"""One plan of a voice speaks any sentence. Without its noise, it speaks as on ONNX Runtime."""

import numpy as np
import onnx
import pytest
from engines import onnx_runtime, relative_error
from voices import SENTENCES, VOICES

import baton
from support.onnx_models import run_onnxruntime

pytestmark = pytest.mark.full


@pytest.mark.parametrize("name", VOICES)
def test_without_noise(name, tmp_path):
    """A waveform magnifies rounding errors in its pitch, so the measure of what is close is how
    far ONNX Runtime's own optimisations move it."""
    voice = VOICES[name]()
    proto = onnx.load(voice.path)
    voice.without_noise(proto.graph)
    onnx.save(proto, path := tmp_path / "quiet.onnx")
    baton.compile(path).save(tmp_path / "quiet.baton")
    model, optimised = baton.runtime.load(tmp_path / "quiet.baton"), onnx_runtime(path, 2)
    errors = []
    for inputs in map(voice.inputs, SENTENCES):
        wanted, found = run_onnxruntime(path, inputs), list(model.run(inputs).values())
        assert found[0].shape == wanted[0].shape
        errors.append([relative_error(x, wanted) for x in (found, optimised(inputs))])
    own, peers = np.max(errors, 0)
    print(errors)
    assert own < max(2 * peers, 1e-4)


def test_piper_varies_its_speech_unless_it_has_a_seed():
    voice = VOICES["piper"]()
    model, inputs = baton.compile(voice.path), voice.inputs(SENTENCES[2])

    def speak(seed):
        model.seed(seed)
        return model.run(inputs)["output"].ravel()

    first = speak(1)
    np.testing.assert_array_equal(speak(1), first)
    assert not np.array_equal(speak(None), first)
    [peers] = onnx_runtime(voice.path, 2)(inputs)
    assert first.size == pytest.approx(peers.size, rel=0.25)
    assert first.std() == pytest.approx(peers.std(), rel=0.5)
