"""Loads a file from generate.py into transformers' Llama. It shares no code with llmc."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from generate import MIXES, SHAPES, Shape, tensors
from gguf_writer import padding
from random_blocks import FORMATS
from torch import Tensor
from transformers import LlamaConfig, LlamaForCausalLM

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"

MODULES = {
    "token_embd": "model.embed_tokens",
    "output_norm": "model.norm",
    "output": "lm_head",
    "attn_norm": "input_layernorm",
    "attn_q": "self_attn.q_proj",
    "attn_k": "self_attn.k_proj",
    "attn_v": "self_attn.v_proj",
    "attn_output": "self_attn.o_proj",
    "ffn_norm": "post_attention_layernorm",
    "ffn_gate": "mlp.gate_proj",
    "ffn_up": "mlp.up_proj",
    "ffn_down": "mlp.down_proj",
}


def f16_at(blocks: Tensor, offset: int) -> Tensor:
    return blocks[:, offset : offset + 2].contiguous().view(torch.float16).float()


def fields(data: Tensor, run_bytes: int, bits: int) -> Tensor:
    """For each run of bytes, the lowest field of every byte, then the next field, and so on."""
    runs = data.unflatten(1, (-1, run_bytes))
    parts = [runs >> shift & (1 << bits) - 1 for shift in range(0, 8, bits)]
    return torch.cat(parts, dim=2).flatten(1)


def decode_q4_0(blocks: Tensor) -> Tensor:
    return f16_at(blocks, 0) * (fields(blocks[:, 2:], 16, 4).float() - 8)


def decode_q4_k(blocks: Tensor) -> Tensor:
    def six_bits(first: Tensor, nibbles: Tensor) -> Tensor:
        return torch.cat([first & 63, nibbles | first >> 6 << 4], dim=1)

    scales = f16_at(blocks, 0) * six_bits(blocks[:, 4:8], blocks[:, 12:16] & 15)
    minimums = f16_at(blocks, 2) * six_bits(blocks[:, 8:12], blocks[:, 12:16] >> 4)
    codes = fields(blocks[:, 16:], 32, 4).unflatten(1, (8, 32))
    return scales[..., None] * codes - minimums[..., None]


def decode_q6_k(blocks: Tensor) -> Tensor:
    codes = fields(blocks[:, :128], 64, 4) | fields(blocks[:, 128:192], 32, 2) << 4
    scales = f16_at(blocks, 208) * blocks[:, 192:208].view(torch.int8)
    return scales[..., None] * (codes.unflatten(1, (16, 16)).float() - 32)


DECODERS: dict[str, Callable[[Tensor], Tensor]] = {
    "bf16": lambda blocks: blocks.view(torch.bfloat16),
    "q4_0": decode_q4_0,
    "q4_k": decode_q4_k,
    "q6_k": decode_q6_k,
}


def decode(data: Tensor, type_id: int) -> Tensor:
    for name, decoder in DECODERS.items():
        if FORMATS[name].type_id == type_id:
            return decoder(data.view(-1, FORMATS[name].block_bytes))
    assert type_id == 0, f"no decoder for type {type_id}"
    return data.view(torch.float32)


def empty_model(shape: Shape) -> LlamaForCausalLM:
    config = LlamaConfig(
        vocab_size=shape.vocabulary,
        hidden_size=shape.width,
        intermediate_size=shape.ffn_width,
        num_hidden_layers=shape.layers,
        num_attention_heads=shape.heads,
        num_key_value_heads=shape.kv_heads,
        max_position_embeddings=shape.context,
        rms_norm_eps=1e-5,
        rope_parameters={"rope_type": "default", "rope_theta": shape.rope_base},
        tie_word_embeddings=shape.tied_output,
    )
    with torch.device(DEVICE):
        return LlamaForCausalLM(config).eval().requires_grad_(False)


def load(shape_name: str, mix_name: str, path: Path) -> LlamaForCausalLM:
    """In f32, with exactly the file's values."""
    shape = SHAPES[shape_name]
    model = empty_model(shape)
    end = path.stat().st_size
    for record in reversed(list(tensors(shape, MIXES[mix_name]))):
        end -= record.size + len(padding(record.size))
        data = torch.from_numpy(np.fromfile(path, np.uint8, record.size, offset=end))
        values = decode(data.to(DEVICE), record.type_id).reshape(record.shape)
        *block, kind, _ = record.name.split(".")
        if kind in ("attn_q", "attn_k"):
            # RoPE pairs adjacent rows in a GGUF, and the two halves of a head in transformers.
            pairs = values.unflatten(0, (-1, shape.width // shape.heads // 2, 2))
            values = pairs.transpose(1, 2).reshape(record.shape)
        layer = f"model.layers.{block[1]}." if block else ""
        model.get_submodule(layer + MODULES[kind]).weight.copy_(values)
    return model
