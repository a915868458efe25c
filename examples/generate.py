"""Stream a chat model's answer: generate.py FOLDER [QUESTION].

FOLDER is what ONNX Runtime's model builder writes. To make one from a model on the hub:

    pip install onnxruntime-genai onnx-ir torch transformers
    python -m onnxruntime_genai.models.builder -m HuggingFaceTB/SmolLM2-135M-Instruct \\
        -p int4 -e cpu -o smollm2

This script itself needs `tokenizers` and `jinja2`, which come with `transformers`.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from jinja2.sandbox import SandboxedEnvironment
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

import baton

MOST_TOKENS = 256


def generate(model: baton.runtime.Model, tokens: list[int]) -> Iterator[int]:
    """The likeliest token after the prompt, and then after each token so far."""
    state = model.new_state()
    for _ in range(MOST_TOKENS):
        length = state.length + len(tokens)
        inputs = {
            "input_ids": np.array([tokens]),
            "attention_mask": np.ones((1, length), np.int64),
            "position_ids": np.arange(state.length, length)[None],
        }
        logits = model.run({name: inputs[name] for name in model.inputs}, state=state)["logits"]
        tokens = [int(logits[0, -1].argmax())]
        yield tokens[0]


def answer(folder: Path, question: str) -> Iterator[str]:
    template = SandboxedEnvironment().from_string(
        (folder / "chat_template.jinja").read_text("utf-8")
    )
    messages = [{"role": "user", "content": question}]
    prompt = template.render(messages=messages, add_generation_prompt=True)
    tokenizer = Tokenizer.from_str((folder / "tokenizer.json").read_text("utf-8"))
    ends = np.ravel(
        json.loads((folder / "genai_config.json").read_bytes())["model"]["eos_token_id"]
    )

    model = baton.compile(folder / "model.onnx", stateful=True, last_position=True)
    text = DecodeStream(skip_special_tokens=True)
    for token in generate(model, tokenizer.encode(prompt, add_special_tokens=False).ids):
        if token in ends:
            return
        yield text.step(tokenizer, token) or ""


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    try:
        for piece in answer(Path(sys.argv[1]), " ".join(sys.argv[2:]) or "Why is the sky blue?"):
            print(piece, end="", flush=True)
        print()
    except (baton.BatonError, OSError) as error:
        sys.exit(f"error: {error}")
