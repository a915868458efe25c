"""Two text-to-speech models from the Hugging Face hub, and their inputs for some sentences."""

# ruff: noqa: RUF001
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from engines import Inputs
from suite import downloaded

SENTENCES = [
    "jˈɛs.",
    "ðə mjˈuːzɪk bɪɡˈæn.",
    "ðɪ ˈɔːɹkɪstɹə wˈeɪɾᵻd ɪn sˈaɪləns, ænd ðˈɛn ʃiː ɹˈeɪzd hɜː bətˈɑːn.",
    "wˌɛn ðə lˈæst nˈoʊt hæd fˈeɪdᵻd, nˈoʊbɑːdi ɪnðə hˈɔːl mˈuːvd fɔːɹ ɐ lˈɔŋ mˈoʊmənt, "
    "ʌntˈɪl sˈʌmwʌn nˌɪɹ ðə bˈæk stˈʊd ˈʌp ænd bɪɡˈæn tə klˈæp.",
]  # fmt: skip
"""As phonemes, so that no phonemizer is needed."""


@dataclass(frozen=True)
class Voice:
    """Without its noise, a voice speaks alike in every engine."""

    path: Path
    inputs: Callable[[str], Inputs]
    without_noise: Callable[[onnx.GraphProto], None]


def piper() -> Voice:
    name = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    folder = downloaded("rhasspy/piper-voices", name, f"{name}.json")
    config = json.loads((folder / f"{name}.json").read_bytes())
    numbers, settings = config["phoneme_id_map"], config["inference"]

    def inputs(phonemes: str) -> Inputs:
        ids = [numbers[each][0] for each in f"^_{'_'.join(phonemes)}_$"]
        scales = [settings[key] for key in ("noise_scale", "length_scale", "noise_w")]
        return {
            "input": np.array([ids]),
            "input_lengths": np.array([len(ids)]),
            "scales": np.array(scales, np.float32),
        }

    def without_noise(graph: onnx.GraphProto) -> None:
        for node in graph.node:
            if node.op_type == "RandomNormalLike":
                del node.attribute[:]
                node.op_type, node.input[:] = "Sub", [node.input[0]] * 2

    return Voice(folder / name, inputs, without_noise)


def kokoro() -> Voice:
    folder = downloaded("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx", "tokenizer.json")
    numbers = json.loads((folder / "tokenizer.json").read_bytes())["model"]["vocab"]
    # The time does not depend on the speaker, so the style is drawn at random.
    style = np.random.default_rng(0).standard_normal((1, 256), np.float32) / 20

    def inputs(phonemes: str) -> Inputs:
        ids = [0, *(numbers[each] for each in phonemes), 0]
        return {"input_ids": np.array([ids]), "style": style, "speed": np.ones(1, np.float32)}

    def without_noise(graph: onnx.GraphProto) -> None:
        # Its noise is the phase of a spectrum in which most bins hold only rounding errors.
        scope = "/decoder/decoder/generator"
        [phase] = (node for node in graph.node if node.name == f"{scope}/Where_1")
        phase.op_type, phase.input[:] = "Sub", [f"{scope}/Sqrt_output_0"] * 2

    return Voice(folder / "onnx/model.onnx", inputs, without_noise)


VOICES = {"piper": piper, "kokoro": kokoro}
