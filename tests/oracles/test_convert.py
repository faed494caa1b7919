"""llama.cpp reads the GGUF files that the tests make as transformers reads their folders."""

import llama_cpp
import pytest
import reference
from convert import load_f32
from programs import ROOT
from real_models import MODELS

DATA = ROOT / "tests/data"

# llama.cpp rounds activations to the weights' 16-bit type. A wrong convention costs over 10%.
MAX_LOGIT_ERROR = 0.02


def mean_error(path, folder, tokens):
    expected = reference.logits(load_f32(folder), tokens)
    actual = llama_cpp.logits(path, tokens, vocabulary=expected.shape[1])
    return reference.logit_errors(actual, expected).mean()


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_llama_cpp_reads_real_model(model):
    assert mean_error(model.gguf, model.folder, model.prompt("objects", 16)) < MAX_LOGIT_ERROR


@pytest.mark.parametrize(
    ("folder", "file"),
    [("llama", "llama.gguf"), ("gpt2", "gpt2.gguf"), ("sharded", "sharded-00001-of-00003.gguf")],
)
def test_llama_cpp_reads_fixture(folder, file):
    assert mean_error(DATA / file, DATA / folder, list(range(1, 280, 4))) < MAX_LOGIT_ERROR
