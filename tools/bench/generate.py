"""Writes a GGUF with a real model's shapes and random weights, for timing."""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from gguf_writer import TensorRecord, Value, write_gguf
from random_blocks import FORMATS, Format, random_weights


@dataclass(frozen=True)
class Shape:
    layers: int
    width: int
    ffn_width: int
    heads: int
    kv_heads: int
    vocabulary: int
    context: int
    rope_base: float
    tied_output: bool


SHAPES = {
    "tiny": Shape(4, 256, 512, 4, 2, 1024, 2048, 1e4, tied_output=False),
    "smollm2-135m": Shape(30, 576, 1536, 9, 3, 49152, 8192, 1e5, tied_output=True),
    "smollm2-360m": Shape(32, 960, 2560, 15, 5, 49152, 8192, 1e5, tied_output=True),
    "tinyllama-1.1b": Shape(22, 2048, 5632, 32, 4, 32000, 2048, 1e4, tied_output=False),
    "llama-3.2-1b": Shape(16, 2048, 8192, 32, 8, 128256, 131072, 5e5, tied_output=True),
    "llama-3.2-3b": Shape(28, 3072, 8192, 24, 8, 128256, 131072, 5e5, tied_output=True),
    "llama-2-7b": Shape(32, 4096, 11008, 32, 32, 32000, 4096, 1e4, tied_output=False),
    "llama-3.1-8b": Shape(32, 4096, 14336, 32, 8, 128256, 131072, 5e5, tied_output=False),
}

# As in real models, a few channels of every norm's result dwarf the rest, which coarsens rounding.
OUTLIERS = slice(100, None, 1001)
OUTLIER_GAIN = 20


@dataclass(frozen=True)
class Mix:
    """The formats that llama-quantize gives a model's matrices."""

    file_type: int
    usual: str
    sensitive: str
    """For the value and down projections of about half the layers."""
    output: str


MIXES = {
    "f16": Mix(1, "f16", "f16", "f16"),
    "bf16": Mix(32, "bf16", "bf16", "bf16"),
    "q8_0": Mix(7, "q8_0", "q8_0", "q8_0"),
    "q4_0": Mix(2, "q4_0", "q4_0", "q6_k"),
    "q4_k_m": Mix(15, "q4_k", "q6_k", "q6_k"),
}

NARROW_ROW_FORMATS = {"q4_k": "q5_0", "q6_k": "q8_0"}


def is_sensitive(layer: int, layers: int) -> bool:
    """The first and last eighth of the layers, and every third one between."""
    edge = layers // 8
    return layer < edge or layer >= 7 * layers // 8 or (layer - edge) % 3 == 2


def format_for(name: str, columns: int) -> Format:
    fits = columns % FORMATS[name].block_size == 0
    return FORMATS[name if fits else NARROW_ROW_FORMATS[name]]


def tensors(shape: Shape, mix: Mix) -> Iterator[TensorRecord]:
    rng = np.random.default_rng(0)

    def matrix(name: str, rows: int, columns: int, format_name: str) -> TensorRecord:
        weight_format = format_for(format_name, columns)
        return TensorRecord(
            f"{name}.weight",
            (rows, columns),
            weight_format.type_id,
            weight_format.size(rows * columns),
            lambda: random_weights(weight_format, rows * columns, rng),
        )

    def gain(name: str) -> TensorRecord:
        gains = rng.uniform(0.5, 1.0, shape.width)
        gains[OUTLIERS] *= OUTLIER_GAIN
        values = gains.astype("<f4").tobytes()
        return TensorRecord(f"{name}.weight", (shape.width,), 0, len(values), lambda: [values])

    width, ffn_width = shape.width, shape.ffn_width
    kv_width = width // shape.heads * shape.kv_heads
    embedding_format = mix.output if shape.tied_output else mix.usual
    yield matrix("token_embd", shape.vocabulary, width, embedding_format)
    for layer in range(shape.layers):
        better = mix.sensitive if is_sensitive(layer, shape.layers) else mix.usual
        yield gain(f"blk.{layer}.attn_norm")
        yield matrix(f"blk.{layer}.attn_q", width, width, mix.usual)
        yield matrix(f"blk.{layer}.attn_k", kv_width, width, mix.usual)
        yield matrix(f"blk.{layer}.attn_v", kv_width, width, better)
        yield matrix(f"blk.{layer}.attn_output", width, width, mix.usual)
        yield gain(f"blk.{layer}.ffn_norm")
        yield matrix(f"blk.{layer}.ffn_gate", ffn_width, width, mix.usual)
        yield matrix(f"blk.{layer}.ffn_up", ffn_width, width, mix.usual)
        yield matrix(f"blk.{layer}.ffn_down", width, ffn_width, better)
    yield gain("output_norm")
    if not shape.tied_output:
        yield matrix("output", shape.vocabulary, width, mix.output)


def vocabulary(size: int) -> dict[str, Value]:
    """A SentencePiece vocabulary that spells any text in bytes, filled up with numbered words."""
    normal, unknown, control, byte = 1, 2, 3, 6
    types = {"<unk>": unknown, "<s>": control, "</s>": control}
    types |= {f"<0x{value:02X}>": byte for value in range(256)}
    types |= {f"▁w{index}": normal for index in range(len(types), size)}
    return {
        "tokenizer.ggml.model": "llama",
        "tokenizer.ggml.tokens": list(types),
        "tokenizer.ggml.token_type": list(types.values()),
        "tokenizer.ggml.scores": [0.0] * size,
        "tokenizer.ggml.unknown_token_id": 0,
        "tokenizer.ggml.bos_token_id": 1,
        "tokenizer.ggml.eos_token_id": 2,
    }


def generate(shape_name: str, mix_name: str, path: Path) -> None:
    shape, mix = SHAPES[shape_name], MIXES[mix_name]
    metadata: dict[str, Value] = {
        "general.architecture": "llama",
        "general.name": f"{shape_name} with random weights",
        "general.file_type": mix.file_type,
        "llama.vocab_size": shape.vocabulary,
        "llama.context_length": shape.context,
        "llama.block_count": shape.layers,
        "llama.embedding_length": shape.width,
        "llama.feed_forward_length": shape.ffn_width,
        "llama.attention.head_count": shape.heads,
        "llama.attention.head_count_kv": shape.kv_heads,
        "llama.attention.layer_norm_rms_epsilon": 1e-5,
        "llama.rope.dimension_count": shape.width // shape.heads,
        "llama.rope.freq_base": shape.rope_base,
    }
    write_gguf(path, metadata | vocabulary(shape.vocabulary), list(tensors(shape, mix)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", choices=SHAPES)
    parser.add_argument("mix", choices=MIXES)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    generate(arguments.shape, arguments.mix, arguments.output)


if __name__ == "__main__":
    main()
