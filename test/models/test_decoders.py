"""Real decoders generate what they do on ONNX Runtime, with a state and without one."""

import numpy as np
import pytest
from decoder_models import FLAN_T5, WHISPER, from_model_builder, from_optimum, from_pytorch

import baton
from support.generation import Engines, generate, padded
from support.onnx_models import run_onnxruntime
from support.programs import assert_close, random

pytestmark = pytest.mark.full

STEPS = 64
PROMPTS = [
    # The history of the bicycle begins in the nineteenth century, when
    [504, 1463, 282, 260, 19018, 5634, 281, 260, 12249, 2070, 28, 645],
    [2068, 919, 6956, 28],  # To make bread,
    [12615, 36411, 418, 253, 2208, 2779, 335],  # Water boils at a lower temperature on
]
T5_PROMPTS = [
    # Translate to German: The old house by the river has a red door.
    [30355, 15, 12, 2968, 10, 37, 625, 629, 57, 8, 4033, 65, 3, 9, 1131, 1365, 5, 1],
    [8733, 3, 9, 733, 81, 3, 9, 1712, 5, 1],  # Write a story about a cat.
]
WHISPER_PROMPT = [50258, 50259, 50359, 50363]  # Transcribe English, with no timestamps.

with_and_without_a_state = pytest.mark.parametrize("stateful", [False, True], ids=["pure", "state"])
each_exporter = pytest.mark.parametrize("export", [from_pytorch, from_model_builder])


class Decoder:
    def __init__(self, path, stateful):
        self.model, self._engines = baton.compile(path, stateful=stateful), Engines(path)
        self._start = self._engines.stateful if stateful else self._engines.pure

    def generate_on_both(self, *args, **kwargs):
        engines = self._start(self.model), self._engines.onnxruntime()
        return [generate(engine, *args, **kwargs) for engine in engines]

    def assert_same_tokens(self, *args, **kwargs):
        found, wanted = self.generate_on_both(*args, **kwargs)
        np.testing.assert_array_equal(found.argmax(-1), wanted.argmax(-1))
        assert_close(found, wanted, 1e-4)

    def assert_open_plans(self, count, attentions):
        """No step needed a plan of its own, and each plan has its attention in one kernel."""
        assert [plan.is_open for plan in self.model._plans] == [True] * count
        for plan in self.model._plans:
            schedules = [step.schedule for step in plan.manifest.steps]
            assert sum("attention" in each for each in schedules) == attentions


@with_and_without_a_state
@each_exporter
def test_float32_gives_the_same_tokens(export, stateful):
    decoder = Decoder(export(), stateful)
    decoder.assert_same_tokens(*padded(PROMPTS[:1]), STEPS)
    # GroupQueryAttention takes padding only on the right.
    decoder.assert_same_tokens(
        *padded(PROMPTS, "left" if export is from_pytorch else "right"), STEPS
    )
    decoder.assert_open_plans(1, attentions=30)


@with_and_without_a_state
@each_exporter
def test_four_bits_are_as_close_to_float32(export, stateful):
    exact = generate(Engines(export()).onnxruntime(), *padded(PROMPTS), STEPS)
    decoder = Decoder(export("int4"), stateful)
    logits = decoder.generate_on_both(*padded(PROMPTS), STEPS, forced=exact.argmax(-1))
    error, peers_error = (np.linalg.norm(each - exact) for each in logits)
    assert error <= 1.02 * peers_error
    decoder.assert_open_plans(1, attentions=30)


def encoded(path, inputs):
    [found], [wanted] = baton.compile(path).run(inputs).values(), run_onnxruntime(path, inputs)
    # By the norm, since Whisper's encoder magnifies rounding errors at a few positions.
    assert np.linalg.norm(found - wanted) <= 1e-5 * np.linalg.norm(wanted)
    return found


@with_and_without_a_state
def test_whisper(stateful):
    encoder, path = from_optimum(WHISPER)
    states = encoded(encoder, {"input_features": random(2, 80, 3000) / 2})
    decoder = Decoder(path, stateful)
    decoder.assert_same_tokens(*padded([WHISPER_PROMPT] * 2), STEPS, encoder_hidden_states=states)
    decoder.assert_open_plans(2, attentions=8)


@with_and_without_a_state
def test_flan_t5(stateful):
    (encoder, path), (ids, mask) = from_optimum(FLAN_T5), padded(T5_PROMPTS)
    states = encoded(encoder, {"input_ids": ids, "attention_mask": mask})
    decoder = Decoder(path, stateful)
    context = {"encoder_hidden_states": states, "encoder_attention_mask": mask}
    decoder.assert_same_tokens(*padded([[0], [0]]), STEPS, **context)
    decoder.assert_open_plans(2, attentions=16)
