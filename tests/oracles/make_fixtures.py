"""Writes tests/data: tiny models with transformers' logits, and blocks with gguf-py's values.

Run it with the Python of the environment that `./dev conformance` creates.
"""

import shutil
from pathlib import Path

import gguf
import numpy as np
import tokenizers
import torch
import transformers
from convert import convert, load_f32, write_and_close
from safetensors.torch import save_file

DATA = Path(__file__).resolve().parents[1] / "data"
VOCABULARY = 301
PROMPT_TOKENS = 83
TOKENS = {"vocab_size": VOCABULARY, "bos_token_id": 0, "eos_token_id": 0}

# Where each block keeps its f16 factors, which random bytes could make infinite.
F16_OFFSETS = {
    "Q8_0": [0],
    "Q4_0": [0],
    "Q4_1": [0, 2],
    "Q5_0": [0],
    "Q5_1": [0, 2],
    "Q4_K": [0, 2],
    "Q5_K": [0, 2],
    "Q6_K": [208],
    "IQ4_NL": [0],
}


def llama():
    """Sizes that fill no tile, biases, and a scaling whose three ranges all bear on the prompt."""
    config = transformers.LlamaConfig(
        hidden_size=72,
        intermediate_size=136,
        num_hidden_layers=2,
        num_attention_heads=6,
        num_key_value_heads=2,
        head_dim=24,
        attention_bias=True,
        mlp_bias=True,
        max_position_embeddings=256,
        rope_parameters={
            "rope_type": "llama3",
            "rope_theta": 500.0,
            "factor": 8.0,
            "low_freq_factor": 1.0,
            "high_freq_factor": 4.0,
            "original_max_position_embeddings": 64,
        },
        **TOKENS,
    )
    model = transformers.LlamaForCausalLM(config)
    model.generation_config.update(do_sample=True, temperature=0.6, top_p=0.9, eos_token_id=[0, 7])
    return model


def sharded_llama():
    """What the other llama leaves out: a tied output, no biases and linear scaling."""
    config = transformers.LlamaConfig(
        hidden_size=64,
        intermediate_size=96,
        num_hidden_layers=2,
        num_attention_heads=2,
        num_key_value_heads=1,
        tie_word_embeddings=True,
        max_position_embeddings=256,
        rope_parameters={"rope_type": "linear", "rope_theta": 10000.0, "factor": 3.0},
        **TOKENS,
    )
    return transformers.LlamaForCausalLM(config)


def gpt2():
    config = transformers.GPT2Config(
        n_embd=48, n_inner=104, n_layer=2, n_head=3, n_positions=128, **TOKENS
    )
    return transformers.GPT2LMHeadModel(config)


def randomize(model):
    """Values large enough that attention is far from uniform and every gain and bias matters."""
    for name, parameter in model.named_parameters():
        if parameter.ndim == 2:
            parameter.data.normal_(0, model.config.hidden_size**-0.5)
        else:
            parameter.data.normal_(0 if name.endswith("bias") else 1, 0.25)


def save_tokenizer(folder):
    tokenizer = tokenizers.ByteLevelBPETokenizer()
    text = "the quick brown fox jumps over the lazy dog, and then the other animals follow them"
    tokenizer.train_from_iterator(
        [text], VOCABULARY, min_frequency=1, special_tokens=["<|endoftext|>"], show_progress=False
    )
    assert tokenizer.get_vocab_size() == VOCABULARY
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)


def write_model(name, make, dtype, matrix_type, sharded=False):
    torch.manual_seed(0)
    model = make()
    randomize(model)
    folder = DATA / name
    shutil.rmtree(folder, ignore_errors=True)
    model.to(dtype).save_pretrained(folder, max_shard_size="100KB" if sharded else "1GB")
    save_tokenizer(folder)
    convert(folder, DATA / f"{name}.gguf", matrix_type, "gpt-2", shard_tensors=7 if sharded else 0)

    tokens = torch.randint(VOCABULARY, (PROMPT_TOKENS,))
    logits = load_f32(folder)(tokens[None]).logits[0].detach()
    save_file({"tokens": tokens.float(), "logits": logits}, DATA / f"{name}-expected.safetensors")


def random_blocks(rng, weight_type, rows, columns):
    if weight_type.name not in F16_OFFSETS:
        return gguf.quantize(rng.standard_normal((rows, columns), np.float32), weight_type)
    block_size, block_bytes = gguf.GGML_QUANT_SIZES[weight_type]
    blocks = rng.integers(0, 256, (rows * columns // block_size, block_bytes), np.uint8)
    for offset in F16_OFFSETS[weight_type.name]:
        factors = rng.standard_normal((len(blocks), 1)).astype(np.float16)
        blocks[:, offset : offset + 2] = factors.view(np.uint8)
    return blocks.reshape(rows, -1)


def write_formats():
    """Each format's tensor is named after it, and has more rows than one packed panel."""
    rng = np.random.default_rng(0)
    writer = gguf.GGUFWriter(DATA / "formats.gguf", "none")
    for name in ["F32", "F16", "BF16", *F16_OFFSETS]:
        weight_type = gguf.GGMLQuantizationType[name]
        block_size = gguf.GGML_QUANT_SIZES[weight_type][0]
        blocks = random_blocks(rng, weight_type, 19, {1: 45, 32: 96, 256: 512}[block_size])
        writer.add_tensor(name, blocks, raw_dtype=weight_type)
        writer.add_tensor(f"{name}.values", gguf.dequantize(blocks, weight_type))
    write_and_close(writer)


if __name__ == "__main__":
    DATA.mkdir(exist_ok=True)
    write_model("llama", llama, torch.bfloat16, "BF16")
    write_model("sharded", sharded_llama, torch.float16, "F16", sharded=True)
    write_model("gpt2", gpt2, torch.float32, "F32")
    write_formats()
