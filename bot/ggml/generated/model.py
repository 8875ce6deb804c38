"""Writes a llama model with random weights and a vocabulary of bytes, and a text for it.

It has no experts: a correct kernel that rounds differently may choose other ones, and so give other logits.
"""

import random
import string
from pathlib import Path

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Type
from numpy.typing import NDArray

LAYERS = 4
HEADS = 4
KV_HEADS = 2
HEAD_SIZE = 64
WIDTH = HEADS * HEAD_SIZE
HIDDEN = 512
CONTEXT = 256
EPSILON = 1e-5
ROPE_BASE = 10_000.0
START_TOKEN = 1
FIRST_BYTE_TOKEN = 3
VOCABULARY = FIRST_BYTE_TOKEN + 256

Values = NDArray[np.float64]
Weights = dict[str, Values]

# Rows, columns, type and gain. Attention is made sharp and strong, so that a fault in it shows.
_OUTER = {
    "token_embd": (VOCABULARY, WIDTH, Type.F16, WIDTH**0.5),
    "output": (VOCABULARY, WIDTH, Type.Q8_0, 1),
}
_OF_A_LAYER = {
    "attn_q": (WIDTH, WIDTH, Type.Q8_0, 1.5),
    "attn_k": (KV_HEADS * HEAD_SIZE, WIDTH, Type.Q8_0, 1),
    "attn_v": (KV_HEADS * HEAD_SIZE, WIDTH, Type.F16, 1),
    "attn_output": (WIDTH, WIDTH, Type.Q4_0, 2),
    "ffn_gate": (HIDDEN, WIDTH, Type.Q4_0, 1),
    "ffn_up": (HIDDEN, WIDTH, Type.Q4_0, 1),
    "ffn_down": (WIDTH, HIDDEN, Type.Q5_1, 1),
}


def write_model(path: Path) -> Weights:
    """Writes the GGUF file. Gives the values that its tensors hold after quantising, by name."""
    writer = _writer_with_settings(path)
    draw = np.random.default_rng(0)
    matrices = dict(_OUTER)
    norms = ["output_norm"]
    for layer in range(LAYERS):
        matrices |= {f"blk.{layer}.{name}": layout for name, layout in _OF_A_LAYER.items()}
        norms += [f"blk.{layer}.attn_norm", f"blk.{layer}.ffn_norm"]
    weights: Weights = {}
    for name, (rows, columns, kind, gain) in matrices.items():
        values = draw.normal(0, gain / columns**0.5, (rows, columns)).astype(np.float32)
        stored = gguf.quantize(values, kind)
        writer.add_tensor(f"{name}.weight", stored, raw_dtype=kind)
        weights[name] = gguf.dequantize(stored, kind).astype(np.float64)
    for name in norms:
        scales = draw.uniform(0.5, 1.5, WIDTH).astype(np.float32)
        writer.add_tensor(f"{name}.weight", scales)
        weights[name] = scales.astype(np.float64)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return weights


def write_text(path: Path, contexts: int) -> NDArray[np.int32]:
    """Writes a text that fills so many contexts. Gives its tokens, one row a context."""
    letters = random.Random(0).choices(string.ascii_letters + string.digits, k=contexts * CONTEXT)
    path.write_text("".join(letters), encoding="ascii")
    tokens = [START_TOKEN, *(FIRST_BYTE_TOKEN + ord(letter) for letter in letters[:-1])]
    return np.array(tokens, np.int32).reshape(contexts, CONTEXT)


def _writer_with_settings(path: Path) -> gguf.GGUFWriter:
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(CONTEXT)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(HIDDEN)
    writer.add_block_count(LAYERS)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(KV_HEADS)
    writer.add_layer_norm_rms_eps(EPSILON)
    writer.add_rope_freq_base(ROPE_BASE)
    writer.add_tokenizer_model("llama")
    writer.add_add_space_prefix(False)
    writer.add_token_list(["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))])
    writer.add_token_scores([0.0] * VOCABULARY)
    kinds = gguf.TokenType
    writer.add_token_types([kinds.UNKNOWN, kinds.CONTROL, kinds.CONTROL, *[kinds.BYTE] * 256])
    return writer
