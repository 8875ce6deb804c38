"""Runs the generated model in double precision, with no code of either arm."""

import numpy as np
from numpy.typing import NDArray

from .model import EPSILON, HEAD_SIZE, HEADS, KV_HEADS, LAYERS, ROPE_BASE, Values, Weights


def logits_of(tokens: NDArray[np.int32], weights: Weights) -> Values:
    """Gives the logits after each token of one context."""
    state = weights["token_embd"][tokens]
    for layer in range(LAYERS):
        prefix = f"blk.{layer}."
        own = {name.removeprefix(prefix): values for name, values in weights.items()}
        state = state + _attention(_normalised(state) * own["attn_norm"], own)
        state = state + _feed_forward(_normalised(state) * own["ffn_norm"], own)
    return (_normalised(state) * weights["output_norm"]) @ weights["output"].T


def _normalised(state: Values) -> Values:
    size: Values = np.sqrt(np.mean(state**2, axis=-1, keepdims=True) + EPSILON)
    return state / size


def _attention(state: Values, weights: Weights) -> Values:
    queries = _rotated(_by_head(state @ weights["attn_q"].T))
    keys = _rotated(_by_head(state @ weights["attn_k"].T)).repeat(HEADS // KV_HEADS, axis=0)
    values = _by_head(state @ weights["attn_v"].T).repeat(HEADS // KV_HEADS, axis=0)
    scores = queries @ keys.swapaxes(1, 2) / HEAD_SIZE**0.5
    shares = np.tril(np.exp(scores))  # no token sees a later one
    mixed: Values = (shares / shares.sum(axis=-1, keepdims=True)) @ values
    return mixed.swapaxes(0, 1).reshape(state.shape) @ weights["attn_output"].T


def _by_head(rows: Values) -> Values:
    """Gives the axes head, position and dimension."""
    return rows.reshape(len(rows), -1, HEAD_SIZE).swapaxes(0, 1)


def _rotated(heads: Values) -> Values:
    """Applies RoPE, which in a llama model turns each two neighbouring dimensions as one complex number."""
    frequencies = ROPE_BASE ** (-np.arange(0, HEAD_SIZE, 2) / HEAD_SIZE)
    turns = np.exp(1j * np.outer(np.arange(heads.shape[1]), frequencies))
    turned = (heads[..., 0::2] + 1j * heads[..., 1::2]) * turns
    return np.stack([turned.real, turned.imag], axis=-1).reshape(heads.shape)


def _feed_forward(state: Values, weights: Weights) -> Values:
    gate = state @ weights["ffn_gate"].T
    hidden: Values = gate / (1 + np.exp(-gate)) * (state @ weights["ffn_up"].T)
    return hidden @ weights["ffn_down"].T
