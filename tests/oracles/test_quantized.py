"""A file made by llama-quantize stays as near to its own f32 reference as llama.cpp keeps it."""

import hashlib

import llama_cpp
import numpy as np
import pytest
import reference
from programs import TARGETS, Plan, is_emulated
from real_models import MIXES, MODELS, SMOLLM2, cached

MAX_KL_RATIO = 1.1
NEGLIGIBLE_KL = 1e-4
MAX_SIZE_RATIO = 1.06

# Each is a topic, a prompt's length and a number of decode steps. The long prompts stop there, so
# that llama.cpp's slow results for them hold whatever llmc goes on to generate.
PASSAGES = [("objects", 256, 0), ("exceptions", 256, 0), ("truth", 8, 32)]
EMULATED_PASSAGES = [("objects", 64, 2)]


def llama_cpp_kl(path, tokens, expected):
    def compute(output):
        logits = llama_cpp.logits(path, tokens, vocabulary=expected.shape[1])
        np.save(output, reference.kl_divergences(logits, expected))

    digest = hashlib.sha256(repr(tokens).encode()).hexdigest()[:16]
    return np.load(cached(f"{path.stem}-kl-{digest}.npy", compute))


def check(target, model, path, scratch, record_property):
    plan = Plan(path, target, scratch)
    dequantized = reference.load_dequantized(model.folder, path)
    ours, theirs = [], []
    for topic, length, decode_steps in EMULATED_PASSAGES if is_emulated(target) else PASSAGES:
        tokens, logits = plan.run(model.prompt(topic, length), decode_steps)
        expected = reference.logits(dequantized, tokens)
        ours.extend(reference.kl_divergences(logits, expected))
        theirs.extend(llama_cpp_kl(path, tokens, expected))

    size_ratio = plan.path.stat().st_size / path.stat().st_size
    record_property("tokens", len(ours))
    record_property("mean KL", np.mean(ours))
    record_property("llama.cpp's", np.mean(theirs))
    record_property("ratio", np.mean(ours) / np.mean(theirs))
    record_property("plan / GGUF bytes", size_ratio)
    assert np.mean(ours) <= max(MAX_KL_RATIO * np.mean(theirs), NEGLIGIBLE_KL)
    assert size_ratio <= MAX_SIZE_RATIO


@pytest.mark.parametrize("mix", MIXES)
@pytest.mark.parametrize("model", MODELS, ids=str)
@pytest.mark.parametrize("target", TARGETS)
def test_quantized(target, model, mix, scratch, record_property):
    check(target, model, model.quantized(mix), scratch, record_property)


def test_bf16_on_the_cpu(scratch, record_property):
    """Some processors round the activations to BF16 too."""
    check("cpu", SMOLLM2, SMOLLM2.gguf, scratch, record_property)
