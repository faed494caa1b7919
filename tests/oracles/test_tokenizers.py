"""`llmc tokenize` gives the ids of Hugging Face's tokenizers."""

import inspect
import json
import random
from pydoc_data.topics import topics

import pytest
import tokenizer_cases
from programs import BIN, output_of
from real_models import MODELS
from tokenizers import Tokenizer
from transformers import LlamaTokenizer

VOCABULARIES = tokenizer_cases.vocabularies()
SPECIALS = [
    "<|endoftext|>",
    "<|im_start|>",
    "<s>",
    "<|end|>",
    "<think>",
    "<mask>",
    "<eat>",
    "<late>",
]


def random_text(seed, length):
    """Scraps of the awkward texts, with special tokens and characters of all scripts between."""
    rng = random.Random(seed)

    def scrap():
        text = rng.choice(tokenizer_cases.TEXTS[2:])
        start = rng.randrange(len(text))
        return text[start : start + rng.randint(1, 8)]

    makers = [
        scrap,
        lambda: rng.choice(SPECIALS),
        lambda: rng.choice(" \n\t0a") * rng.randint(1, 20),
        lambda: chr(rng.choice([rng.randint(1, 0x33FF), rng.randint(0x1F300, 0x1F6FF)])),
    ]
    return "".join(make() for make in rng.choices(makers, [10, 1, 2, 3], k=length))


# No argument can hold a NUL, or more than 128 KiB.
TEXTS = [
    text.replace("\0", "")
    for text in [
        *tokenizer_cases.TEXTS,
        *(random_text(seed, 4) for seed in range(8)),
        random_text(8, 10_000),
        topics["specialnames"][:60_000],
        inspect.getsource(json.decoder),
        "a" * 50_000 + " " * 50_000 + "b",
    ]
]


def tokenize(model, text, *flags):
    return json.loads(output_of(BIN / "llmc", "tokenize", model, "-p", text, *flags))


def assert_same_ids(model, encode, *flags):
    for text in TEXTS:
        if not text.startswith("<s>"):  # Before which we add no second BOS.
            assert tokenize(model, text, *flags) == encode(text), repr(text[:80])


@pytest.mark.parametrize("container", ["folder", "gguf"])
@pytest.mark.parametrize("model", MODELS, ids=str)
def test_real_model(model, container):
    # Not AutoTokenizer, which in transformers 5 rebuilds SmolLM2's without its split at digits.
    reference = Tokenizer.from_file(str(model.folder / "tokenizer.json"))
    assert_same_ids(getattr(model, container), lambda text: reference.encode(text).ids)


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_control_tokens_as_text(model):
    reference = Tokenizer.from_file(str(model.folder / "tokenizer.json"))
    reference.encode_special_tokens = True
    assert_same_ids(model.gguf, lambda text: reference.encode(text).ids, "--no-parse-special")


@pytest.mark.parametrize("kind", list(tokenizer_cases.kinds()), ids=lambda kind: kind[0])
def test_small_tokenizer(kind, scratch):
    name, vocabulary, settings = kind
    reference = tokenizer_cases.build(name, VOCABULARIES[vocabulary], settings)
    reference.save(str(scratch / "tokenizer.json"))
    assert_same_ids(scratch, lambda text: reference.encode(text).ids)


@pytest.mark.parametrize("add_bos_token", [False, True])
@pytest.mark.parametrize("add_prefix_space", [False, True])
@pytest.mark.parametrize("legacy", [False, True])
def test_llama_as_transformers_saves_it(legacy, add_prefix_space, add_bos_token, scratch):
    words = VOCABULARIES["words"]
    reference = LlamaTokenizer(
        words["vocab"],
        [tuple(merge) for merge in words["merges"]],
        legacy=legacy,
        add_prefix_space=add_prefix_space,
        add_bos_token=add_bos_token,
    )
    reference.save_pretrained(scratch)
    assert_same_ids(scratch, reference.encode)
