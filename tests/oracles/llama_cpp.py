"""llama.cpp's logits for given token ids, through its C interface. Its programs take only text."""

import ctypes as c
import os
import sys
from functools import cache
from pathlib import Path

import numpy as np

# From 32 tokens on, conda-forge's build hands dequantized weights to BLAS, whereas the builds that
# people run quantize the activations at every batch size.
STEP_TOKENS = 31


class DefaultParameters(c.Structure):
    """Room for a struct whose fields change between versions, and which is handed back as it is."""

    _fields_ = [("words", c.c_uint64 * 64)]


class Batch(c.Structure):
    _fields_ = [("n_tokens", c.c_int32)] + [
        (name, c.c_void_p) for name in ("token", "embd", "pos", "n_seq_id", "seq_id", "logits")
    ]


SIGNATURES = {
    "llama_model_default_params": (DefaultParameters,),
    "llama_context_default_params": (DefaultParameters,),
    "llama_model_load_from_file": (c.c_void_p, c.c_char_p, DefaultParameters),
    "llama_init_from_model": (c.c_void_p, c.c_void_p, DefaultParameters),
    "llama_set_n_threads": (None, c.c_void_p, c.c_int32, c.c_int32),
    "llama_decode": (c.c_int32, c.c_void_p, Batch),
    "llama_get_logits": (c.POINTER(c.c_float), c.c_void_p),
    "llama_free": (None, c.c_void_p),
    "llama_model_free": (None, c.c_void_p),
}


@cache
def library():
    os.environ["GGML_DISABLE_VULKAN"] = "1"
    llama = c.CDLL(Path(sys.prefix) / "lib/libllama.so")
    for name, (result, *arguments) in SIGNATURES.items():
        getattr(llama, name).restype = result
        getattr(llama, name).argtypes = arguments
    llama.llama_backend_init()
    return llama


def logits(path, tokens, vocabulary):
    """A row for each token, of which the default context holds 512."""
    llama = library()
    model = llama.llama_model_load_from_file(bytes(path), llama.llama_model_default_params())
    assert model, f"llama.cpp cannot load {path}"
    context = llama.llama_init_from_model(model, llama.llama_context_default_params())
    llama.llama_set_n_threads(context, 1, 1)
    rows = []
    for start in range(0, len(tokens), STEP_TOKENS):
        step = np.array(tokens[start : start + STEP_TOKENS], np.int32)
        wanted = np.ones(len(step), np.int8)
        batch = Batch(n_tokens=len(step), token=step.ctypes.data, logits=wanted.ctypes.data)
        assert llama.llama_decode(context, batch) == 0
        shape = (len(step), vocabulary)
        rows.append(np.ctypeslib.as_array(llama.llama_get_logits(context), shape).copy())
    llama.llama_free(context)
    llama.llama_model_free(model)
    return np.concatenate(rows)
