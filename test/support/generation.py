"""Greedy generation on Baton and on ONNX Runtime, for decoders with Optimum's names.

An engine is a function from a step's inputs to its logits, which keeps the cache in between.
"""

import numpy as np
import onnxruntime


def _empty_cache(session, batch):
    """The builder leaves a head's width open, and it is 64 in all the models that are tested."""
    return {
        each.name: np.zeros((batch, each.shape[1], 0, 64), np.float32)
        for each in session.get_inputs()
        if each.name.startswith("past_key_values")
    }


class Engines:
    """Each method gives an engine with an empty cache."""

    def __init__(self, path):
        self.session = onnxruntime.InferenceSession(path)
        self._inputs = {each.name for each in self.session.get_inputs()}

    def onnxruntime(self):
        names = [each.name for each in self.session.get_outputs()]
        return self._passing_cache(
            lambda x: dict(zip(names, self.session.run(None, x), strict=True))
        )

    def pure(self, model):
        return self._passing_cache(model.run)

    def stateful(self, model):
        state = model.new_state()
        return lambda inputs: model.run(self._declared(inputs), state=state)["logits"]

    def _declared(self, inputs):
        return {name: x for name, x in inputs.items() if name in self._inputs}

    def _passing_cache(self, run):
        cache = {}

        def step(inputs):
            is_first = not cache
            past = _empty_cache(self.session, len(inputs["input_ids"])) if is_first else cache
            outputs = run(self._declared(inputs) | past)
            for name in past:
                # A merged decoder gives the encoder's keys and values on its first step only.
                if is_first or ".encoder." not in name:
                    cache[name] = outputs[name.replace("past_key_values", "present")]
            return outputs["logits"]

        return step


def padded(prompts, side="right"):
    """The tokens and their mask."""
    longest = max(map(len, prompts))
    widths = [(0, longest - len(each))[:: 1 if side == "right" else -1] for each in prompts]
    rows = [np.pad(np.add(each, 1), width) for each, width in zip(prompts, widths, strict=True)]
    return np.maximum(np.array(rows) - 1, 0), np.minimum(rows, 1)


def generate(engine, ids, mask, steps, forced=None, **others):
    """The logits of each step, as [steps, batch, vocabulary].

    It goes on from the likeliest tokens, or else from those that are `forced`.
    """
    chosen = []
    for step in range(steps):
        count = ids.shape[1]
        inputs = {
            "input_ids": ids,
            "attention_mask": mask,
            "position_ids": np.maximum(mask.cumsum(1) - 1, 0)[:, -count:],
            "use_cache_branch": np.array([step > 0]),
        }
        last = count - 1 - mask[:, -count:][:, ::-1].argmax(1)
        chosen.append(engine(inputs | others)[np.arange(len(ids)), last])
        ids = (chosen[-1].argmax(-1) if forced is None else forced[step])[:, None]
        mask = np.pad(mask, [(0, 0), (0, 1)], constant_values=1)
    return np.stack(chosen)
