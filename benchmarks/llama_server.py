"""llama_server.py FOLDER WEIGHTS THREADS: runs llama.cpp for `decoding.py`, in its own environment.

FOLDER has a Llama-style model from the hub. For each line `PAST NEW` it cuts its cache back to
PAST tokens, runs NEW more, and prints the seconds. The file that it converts serves only for
timing: it has no vocabulary, and queries and keys keep the hub's order of channels.
"""

import ctypes
import json
import sys
import time
from pathlib import Path

import gguf
import llama_cpp as llama
import ml_dtypes  # noqa: F401  (It teaches NumPy bfloat16.)
from safetensors.numpy import load_file

_CONTEXT = 2048


def write_float32(folder: Path, path: Path) -> None:
    config = json.loads((folder / "config.json").read_text())
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_tokenizer_model("none")
    for key, add in {
        "vocab_size": writer.add_vocab_size,
        "hidden_size": writer.add_embedding_length,
        "intermediate_size": writer.add_feed_forward_length,
        "num_hidden_layers": writer.add_block_count,
        "num_attention_heads": writer.add_head_count,
        "num_key_value_heads": writer.add_head_count_kv,
        "max_position_embeddings": writer.add_context_length,
        "rms_norm_eps": writer.add_layer_norm_rms_eps,
    }.items():
        add(config[key])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weight in load_file(folder / "model.safetensors").items():
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weight.astype("float32"))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def converted(folder: Path, weights: str) -> Path:
    path, partial = folder / f"{weights}.gguf", folder / f"{weights}.partial"
    if path.exists():
        return path
    if weights == "float32":
        write_float32(folder, partial)
    else:
        options = llama.llama_model_quantize_default_params()
        options.ftype = llama.LLAMA_FTYPE_MOSTLY_Q4_0
        files = bytes(converted(folder, "float32")), bytes(partial)
        if llama.llama_model_quantize(*files, ctypes.byref(options)):
            sys.exit("llama.cpp cannot quantize the model")
    return partial.rename(path)


def serve(path: Path, threads: int) -> None:
    model = llama.llama_model_load_from_file(bytes(path), llama.llama_model_default_params())
    options = llama.llama_context_default_params()
    options.n_ctx, options.n_threads, options.n_threads_batch = _CONTEXT, threads, threads
    context = llama.llama_init_from_model(model, options)
    for line in sys.stdin:
        past, new = map(int, line.split())
        llama.llama_memory_seq_rm(llama.llama_get_memory(context), 0, past, -1)
        tokens = (llama.llama_token * new)(*range(past, past + new))
        start = time.perf_counter()
        if llama.llama_decode(context, llama.llama_batch_get_one(tokens, new)):
            sys.exit("llama.cpp cannot decode")
        llama.llama_get_logits_ith(context, -1)
        print(time.perf_counter() - start, flush=True)


if __name__ == "__main__":
    quiet = llama.llama_log_callback(lambda *_: None)
    llama.llama_log_set(quiet, None)
    llama.llama_backend_init()
    serve(converted(Path(sys.argv[1]), sys.argv[2]), int(sys.argv[3]))
