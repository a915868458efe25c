"""Export benchmark models at other sizes: export_sizes.py OUTDIR [names...].

The files are as export_models.py writes them, for a batch of 8 or for 512 tokens.
"""

from collections.abc import Callable
from functools import partial

from export_models import MODELS as USUAL
from export_models import TEXT, Case, images, main, tokens

TOKENIZERS = {
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "distilgpt2": "distilbert/distilgpt2",
}


def batch_of_8(name: str) -> Case:
    case = USUAL[name]()
    if name in TOKENIZERS:
        length = case.inputs["input_ids"].shape[1]
        case.inputs = tokens(TOKENIZERS[name], length, [TEXT[40 * i :] for i in range(8)])
    else:
        case.inputs = images(8)
    return case


def long_text(name: str) -> Case:
    case = USUAL[name]()
    case.inputs = tokens(TOKENIZERS[name], 512, [TEXT * 7])
    return case


MODELS: dict[str, Callable[[], Case]] = {
    **{f"{name}-batch8": partial(batch_of_8, name) for name in USUAL},
    **{f"{name}-512": partial(long_text, name) for name in TOKENIZERS},
}

if __name__ == "__main__":
    main(MODELS)
