"""Unquantized models match transformers, at every prompt and generated position."""

from functools import lru_cache

import pytest
import reference
import torch
from convert import load_f32
from programs import ROOT, TARGETS, Plan, is_emulated, needs_stand_in
from real_models import MODELS
from transformers import AutoModelForCausalLM

MAX_LOGIT_ERROR = 0.01


@lru_cache(maxsize=1)
def expected_logits(folder, tokens):
    """Consecutive cases usually generate the same tokens."""
    return reference.logits(load_f32(folder), tokens)


def worst_error(actual, expected):
    return reference.logit_errors(actual, expected).max()


@pytest.mark.parametrize("weights", ["f32", "auto"])
@pytest.mark.parametrize("container", ["folder", "gguf"])
@pytest.mark.parametrize("model", MODELS, ids=str)
@pytest.mark.parametrize("target", TARGETS)
def test_real_model(target, model, container, weights, scratch, record_property):
    if needs_stand_in(target):
        pytest.skip("without a GPU, test_small_model covers CUDA")
    prompt_length, decode_steps = (24, 2) if is_emulated(target) else (600, 32)
    plan = Plan(getattr(model, container), target, scratch, weights)
    tokens, logits = plan.run(model.prompt("objects", prompt_length), decode_steps)
    expected = expected_logits(model.folder, tuple(tokens))
    error, limit = worst_error(logits, expected), MAX_LOGIT_ERROR
    record_property("worst logit error", error)
    if weights == "auto" and error >= limit:
        in_bf16 = AutoModelForCausalLM.from_pretrained(model.folder, dtype=torch.bfloat16)
        limit = worst_error(reference.logits(in_bf16, tokens), expected)
        record_property("transformers' own in BF16", limit)
    assert error < limit


@pytest.mark.parametrize(
    ("file", "weights"),
    [("llama", "f32"), ("llama.gguf", "auto"), ("gpt2", "auto"), ("gpt2.gguf", "f32")],
)
@pytest.mark.parametrize("target", TARGETS)
def test_small_model(target, file, weights, scratch, record_property):
    path = ROOT / "tests/data" / file
    tokens, logits = Plan(path, target, scratch, weights).run(list(range(1, 280, 4)), 8)
    error = worst_error(logits, expected_logits(path.with_suffix(""), tuple(tokens)))
    record_property("worst logit error", error)
    assert error < MAX_LOGIT_ERROR
