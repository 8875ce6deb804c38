"""A llama model with random weights and a vocabulary of bytes, which real llama.cpp runs."""

import gguf
import numpy as np

WIDTH, HIDDEN, LAYERS, TOKENS = 256, 512, 2, 259


def write_model(path):
    writer, random = gguf.GGUFWriter(path, "llama"), np.random.default_rng(0)
    writer.add_context_length(512)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(HIDDEN)
    writer.add_block_count(LAYERS)
    writer.add_head_count(4)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))])
    writer.add_token_scores([0.0] * TOKENS)
    writer.add_token_types([2, 3, 3] + [6] * 256)
    matrices, norms = {"token_embd": (TOKENS, WIDTH), "output": (TOKENS, WIDTH)}, ["output_norm"]
    for layer in (f"blk.{index}" for index in range(LAYERS)):
        matrices |= {f"{layer}.attn_{name}": (WIDTH, WIDTH) for name in ("q", "k", "v", "output")}
        matrices |= {f"{layer}.ffn_{name}": (HIDDEN, WIDTH) for name in ("gate", "up")}
        matrices[f"{layer}.ffn_down"] = (WIDTH, HIDDEN)
        norms += [f"{layer}.attn_norm", f"{layer}.ffn_norm"]
    for name, shape in matrices.items():
        writer.add_tensor(f"{name}.weight", random.normal(0, 0.1, shape).astype(np.float16))
    for name in norms:
        writer.add_tensor(f"{name}.weight", np.ones(WIDTH, np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path
