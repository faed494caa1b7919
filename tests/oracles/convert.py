"""Converts a Hugging Face folder of the llama or gpt2 family to GGUF, with gguf-py."""

import json
from pathlib import Path

import gguf
import numpy as np
import torch
from transformers import AutoModelForCausalLM
from transformers.pytorch_utils import Conv1D

ARCHITECTURES = {"llama": gguf.MODEL_ARCH.LLAMA, "gpt2": gguf.MODEL_ARCH.GPT2}


def load_f32(folder):
    return AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32).eval()


def interleave_halves(rows, head_size):
    """transformers turns row i of a head with row i + d/2; in a GGUF the two are neighbours."""
    halves = rows.unflatten(0, (-1, 2, head_size // 2))
    return halves.transpose(1, 2)


def gguf_views(model):
    """Yields each parameter's GGUF name and shape, and a view of it with GGUF's order of values."""
    config = model.config
    names = gguf.get_tensor_name_map(ARCHITECTURES[config.model_type], config.num_hidden_layers)
    for name, parameter in model.named_parameters():
        view = parameter.detach()
        if view.ndim == 2 and isinstance(model.get_submodule(name.rpartition(".")[0]), Conv1D):
            view = view.T
        shape = view.shape
        if ".q_proj." in name or ".k_proj." in name:
            view = interleave_halves(view, config.head_dim)
        yield names.get_name(name, try_suffixes=(".weight", ".bias")), shape, view


def add_llama_settings(writer, model):
    config, rope = model.config, model.config.rope_parameters
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_key_length(config.head_dim)
    writer.add_value_length(config.head_dim)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_dimension_count(config.head_dim)
    writer.add_rope_freq_base(rope["rope_theta"])
    if rope["rope_type"] == "linear":
        writer.add_rope_scaling_type(gguf.RopeScalingType.LINEAR)
        writer.add_rope_scaling_factor(rope["factor"])
    elif rope["rope_type"] == "llama3":
        unscaled = rope["rope_theta"] ** (-np.arange(0, config.head_dim, 2) / config.head_dim)
        divisors = unscaled / model.model.rotary_emb.inv_freq.numpy()
        writer.add_tensor("rope_freqs.weight", divisors.astype(np.float32))


def add_settings(writer, model):
    config = model.config
    writer.add_vocab_size(config.vocab_size)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_embedding_length(config.hidden_size)
    writer.add_head_count(config.num_attention_heads)
    if config.model_type == "llama":
        add_llama_settings(writer, model)
    else:
        writer.add_feed_forward_length(config.n_inner or 4 * config.n_embd)
        writer.add_layer_norm_eps(config.layer_norm_epsilon)


def add_byte_level_tokenizer(writer, folder, pre_tokenizer):
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    special = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    ids = tokenizer["model"]["vocab"] | special
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre_tokenizer)
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)


def write_and_close(writer):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def convert(folder: Path, path: Path, matrix_type: str, pre_tokenizer: str, shard_tensors=0):
    """`matrix_type` is F32, F16 or BF16. With `shard_tensors`, each part holds that many."""
    model = load_f32(folder)
    writer = gguf.GGUFWriter(path, model.config.model_type, split_max_tensors=shard_tensors)
    writer.add_file_type(
        gguf.LlamaFileType["ALL_F32" if matrix_type == "F32" else f"MOSTLY_{matrix_type}"]
    )
    add_settings(writer, model)
    add_byte_level_tokenizer(writer, folder, pre_tokenizer)
    for name, shape, view in gguf_views(model):
        # Like vectors, the table of positions stays in F32 in the files that people download.
        narrow = len(shape) == 2 and name != "position_embd.weight"
        stored_type = gguf.GGMLQuantizationType[matrix_type if narrow else "F32"]
        values = view.reshape(shape).contiguous().numpy()
        writer.add_tensor(name, gguf.quantize(values, stored_type), raw_dtype=stored_type)
    write_and_close(writer)
