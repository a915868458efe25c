"""Compare sentences by meaning: sentence_embeddings.py FOLDER [SENTENCE...].

FOLDER has `onnx/model.onnx` and `vocab.txt` of a BERT-style encoder. To get one:

    hf download Xenova/all-MiniLM-L6-v2 onnx/model.onnx vocab.txt --local-dir minilm

The model is compiled once, and each sentence runs at its own length.
"""

import re
import sys
import unicodedata
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import baton

MOST_TOKENS = 256
SENTENCES = [
    "The ferry left twenty minutes late.",
    "Our boat's departure was delayed.",
    "Three families still keep sheep on the northern island, and they sell the wool to visitors.",
]


class Encoder:
    def __init__(self, folder: Path) -> None:
        self._model = baton.compile(folder / "onnx/model.onnx")
        pieces = (folder / "vocab.txt").read_text(encoding="utf-8").split("\n")
        self._ids = {piece: number for number, piece in enumerate(pieces)}

    def embed(self, sentence: str) -> np.ndarray:
        """A vector of length 1: the mean of the tokens' vectors."""
        pieces = ["[CLS]", *list(self._split(sentence))[: MOST_TOKENS - 2], "[SEP]"]
        ids = np.array([[self._ids[piece] for piece in pieces]], np.int64)
        mask = np.ones_like(ids)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        mean = self._model.run(inputs)["last_hidden_state"][0].mean(0)
        return mean / np.linalg.norm(mean)

    def _split(self, sentence: str) -> Iterator[str]:
        """Each word as the longest pieces that the vocabulary has."""
        letters = unicodedata.normalize("NFD", sentence.lower())
        plain = "".join(each for each in letters if not unicodedata.combining(each))
        for word in re.findall(r"[^\W_]+|\S", plain):
            prefix = ""
            while word:
                ends = (end for end in range(len(word), 0, -1) if prefix + word[:end] in self._ids)
                end = next(ends, 0)
                yield prefix + word[:end] if end else "[UNK]"
                word, prefix = word[end:] if end else "", "##"


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    try:
        encoder = Encoder(Path(sys.argv[1]))
        sentences = sys.argv[2:] or SENTENCES
        vectors = [encoder.embed(sentence) for sentence in sentences]
    except (baton.BatonError, OSError) as error:
        sys.exit(f"error: {error}")
    for sentence, vector in zip(sentences, vectors, strict=True):
        print(f"{vectors[0] @ vector:5.2f}  {sentence}")


if __name__ == "__main__":
    main()
