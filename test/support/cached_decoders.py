"""Small decoders with a cache, as exporters write them, and ONNX Runtime's loop over one."""

import numpy as np
from onnx import numpy_helper

from support.onnx_models import parse, run_onnxruntime
from support.programs import random

VOCABULARY, HEADS, WIDTH, LAYERS = 37, 2, 16, 2
HIDDEN = HEADS * WIDTH

_CONSTANTS = {
    "split": np.int64([0, 0, HEADS, WIDTH]),
    "joined": np.int64([0, 0, HIDDEN]),
    "middle": np.int64([1, 2]),
    "table": random(VOCABULARY, HIDDEN),
    "head": random(HIDDEN, VOCABULARY, seed=1) / 8,
    **{
        f"w{name}{layer}{part}": random(HIDDEN, HIDDEN, seed=seed) / 16
        for seed, (name, layer, part) in enumerate(
            (name, layer, part) for name in "sx" for layer in range(LAYERS) for part in "qkvo"
        )
    },
}


def _heads(result, source, weight):
    return f"""{result}_m = MatMul({source}, {weight})
        {result}_r = Reshape({result}_m, split)
        {result} = Transpose<perm = [0, 2, 1, 3]>({result}_r)
    """


def _attend(result, source, weights, keys, values, bias=None):
    """`keys` have their width first."""
    masked = f"Add({result}_s, {bias})" if bias else f"Identity({result}_s)"
    return f"""{_heads(f"{result}_q", source, f"{weights}q")}
        {result}_s = MatMul({result}_q, {keys})
        {result}_b = {masked}
        {result}_p = Softmax<axis = -1>({result}_b)
        {result}_a = MatMul({result}_p, {values})
        {result}_t = Transpose<perm = [0, 2, 1, 3]>({result}_a)
        {result}_j = Reshape({result}_t, joined)
        {result}_o = MatMul({result}_j, {weights}o)
        {result} = Add({source}, {result}_o)
    """


def _body(p, has_past, has_encoder):
    """Its names start with `p`. It gives `{p}logits`, and `{p}sk0` and so on for the cache."""
    text = f"{p}h0 = Gather(table, ids) {p}bias = Unsqueeze(mask, middle) "
    for i in range(LAYERS):
        source = f"{p}h{i}"
        for part in "kv":
            text += _heads(f"{p}new{part}{i}", source, f"ws{i}{part}")
            joined = f"Concat<axis = -2>(past_s{part}{i}, " if has_past else "Identity("
            text += f"{p}s{part}{i} = {joined}{p}new{part}{i}) "
        text += f"{p}st{i} = Transpose<perm = [0, 1, 3, 2]>({p}sk{i}) "
        result = f"{p}g{i}" if has_encoder else f"{p}h{i + 1}"
        text += _attend(result, source, f"ws{i}", f"{p}st{i}", f"{p}sv{i}", f"{p}bias")
        if not has_encoder:
            continue
        if has_past:
            empty = f"Constant<value = float[0, {HEADS}, 1, {WIDTH}] {{}}>()"
            text += f"{p}xk{i} = {empty} {p}xv{i} = {empty} "
            text += f"{p}xt{i} = Transpose<perm = [0, 1, 3, 2]>(past_xk{i}) "
        else:
            text += "".join(_heads(f"{p}x{part}{i}", "encoded", f"wx{i}{part}") for part in "kv")
            text += f"{p}xt{i} = Transpose<perm = [0, 2, 3, 1]>({p}xk{i}_r) "
        values = f"past_xv{i}" if has_past else f"{p}xv{i}"
        text += _attend(f"{p}h{i + 1}", result, f"wx{i}", f"{p}xt{i}", values)
    return f"{text} {p}logits = MatMul({p}h{LAYERS}, head)"


def _cache(kinds):
    return [f"{kind}{part}{i}" for i in range(LAYERS) for kind in kinds for part in "kv"]


def _model(inputs, names, body):
    # The inputs are in another order than the outputs, so that no position can pair them.
    past = (
        f"float[batch, {HEADS}, {'past' if x[0] == 's' else 'frames'}, {WIDTH}] past_{x}"
        for x in sorted(names, reverse=True)
    )
    arguments = ", ".join(["int64[batch, seq] ids", *past, "float[batch, total] mask", *inputs])
    model = parse(f"g ({arguments}) => (logits, {', '.join(names)}) {{ {body} }}")
    model.graph.initializer.extend(numpy_helper.from_array(x, k) for k, x in _CONSTANTS.items())
    return model


def decoder():
    """The output `sk0` comes back as `past_sk0`, and so on. `mask` is added to the scores."""
    return _model([], _cache("s"), _body("", has_past=True, has_encoder=False))


def merged_decoder():
    """Optimum's form: an `If` chooses between the first step and the later ones."""
    names = _cache("sx")

    def branch(p, has_past):
        outputs = ", ".join(p + name for name in ("logits", *names))
        return f"{p} () => ({outputs}) {{ {_body(p, has_past, has_encoder=True)} }}"

    body = f"""logits, {", ".join(names)} = If(cached)
        <then_branch = {branch("a", True)}, else_branch = {branch("b", False)}>"""
    return _model([f"float[batch, frames, {HIDDEN}] encoded", "bool[1] cached"], names, body)


def step_inputs(past, count, batch=2, is_merged=False):
    """For `count` tokens after `past`. The first entry's first token is padding."""
    ids = np.random.default_rng(past).integers(VOCABULARY, size=(batch, count))
    inputs = {"ids": ids, "mask": np.zeros((batch, past + count), np.float32)}
    inputs["mask"][:1, :1] = -30
    if is_merged:
        inputs |= {"encoded": random(batch, 5, HIDDEN), "cached": np.array([past > 0])}
    return inputs


def reference_steps(model, counts, batch=2):
    """For each step: its inputs, its past, and its outputs by ONNX Runtime."""
    names = [each.name for each in model.graph.output]
    past = {f"past_{name}": np.zeros((batch, HEADS, 0, WIDTH), np.float32) for name in names[1:]}
    length = 0
    for count in counts:
        inputs = step_inputs(length, count, batch, is_merged="xk0" in names)
        outputs = dict(zip(names, run_onnxruntime(model, inputs | past), strict=True))
        yield inputs, past, outputs
        past = past | {f"past_{x}": outputs[x] for x in names[1:] if outputs[x].size}
        length += count
