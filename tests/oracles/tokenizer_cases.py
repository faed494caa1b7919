"""Small tokenizers of every supported kind, and texts that tell them apart.

Run as a script, it writes them to tests/frontend/tokenizer/cases.json with the ids that Hugging
Face's tokenizers gives. Use the Python of the environment that `./dev conformance` creates.
"""

import json
from pathlib import Path

from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers, processors, trainers
from tokenizers import pre_tokenizers as pre

TEXTS = [
    "",
    " ",
    "Hello world",
    " Hello  world   ",
    "one\n\nword\n \n\tnext\r\nline.\n/path//to",
    "it's THEY'RE we'Ll 'd camelCaseHTTPServer's",
    "1 12 123 1234567 3.14 x9 ½ ٣٤ + =<>",
    "naïve cafe\u0301 café Ångström नमस्ते",
    "中文没有空格 привет 🙂👩\u200d🚀 \u2581marker",
    "a\u00a0b\u3000c \u180e\u180ed\x85e\x00f\x04\x04g",
    "a<|end|>b <|end|> c<|end|><|end|",
    "<think>the<think>ing <think> x\u3000 <mask>  y  <eat>\u3000\n z",
    "the fox   the cafe\u0301s <late>z<late> <late>",
]

CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
UPPER = r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
# The patterns of published tokenizer.json files, under the names that GGUF gives them.
PATTERNS = {
    "llama-bpe": [
        CONTRACTION,
        r"[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*",
        SPACES,
    ],
    "qwen2": [CONTRACTION, r"[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*", SPACES],
    "qwen35": [
        CONTRACTION,
        r"[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*",
        SPACES,
    ],
    "tekken": [
        f"{UPPER}*{LOWER}+|{UPPER}+{LOWER}*",
        r"\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*",
        SPACES,
    ],
    "gpt-4o": [
        f"{UPPER}*{LOWER}+{CONTRACTION}?|{UPPER}+{LOWER}*{CONTRACTION}?",
        r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*",
        SPACES,
    ],
}


def train(pre_tokenizer, texts, alphabet=(), reserved=()):
    """Merges may cross every boundary, so that a split in the wrong place changes the ids."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizer
    trainer = trainers.BpeTrainer(
        vocab_size=2000,
        initial_alphabet=list(alphabet),
        special_tokens=list(reserved),
        max_token_length=5,
        show_progress=False,
    )
    tokenizer.train_from_iterator(texts, trainer)
    model = json.loads(tokenizer.to_str())["model"]
    return {"vocab": model["vocab"], "merges": model["merges"]}


def vocabularies():
    ascii_texts = [text for text in TEXTS if text.isascii()]
    reserved = ["<unk>"] + [f"<0x{byte:02X}>" for byte in range(256)]
    byte_level = pre.ByteLevel(add_prefix_space=False, use_regex=False)
    result = {
        "bytes": train(byte_level, TEXTS, pre.ByteLevel.alphabet()),
        "some bytes": train(byte_level, ascii_texts, reserved=["<unk>"]),
        "words": train(pre.Metaspace(), ascii_texts, reserved=reserved),
        "phrases": train(pre.Metaspace(split=False), ascii_texts, reserved=reserved[:1]),
    }
    result["bytes"]["vocab"]["Ġworld"] = len(result["bytes"]["vocab"])  # No merge leads to it.
    return result


def kinds():
    """Yields a name, a vocabulary's name, and settings. A GGUF can express those named "gguf"."""
    gpt2 = pre.ByteLevel(add_prefix_space=False)
    yield "gguf gpt-2", "bytes", {"pre": gpt2}
    yield "gguf smollm", "bytes", {"pre": pre.Sequence([pre.Digits(True), gpt2])}
    for name, parts in PATTERNS.items():
        split = pre.Split(Regex("|".join(parts)), "isolated")
        settings = {"pre": pre.Sequence([split, pre.ByteLevel(False, use_regex=False)])}
        if name in ("llama-bpe", "tekken"):
            settings |= {"ignore_merges": True, "template": "<s> $A"}
        if name.startswith("qwen"):
            settings["normalizer"] = normalizers.NFC()
        yield f"gguf {name}", "bytes", settings
    yield "prefix space", "bytes", {"pre": pre.ByteLevel(True), "template": "<s> $A <|end|>"}
    yield "numbers", "bytes", {"pre": pre.Sequence([pre.Digits(False), gpt2])}
    yield "dropped bytes", "some bytes", {"pre": gpt2}
    yield "unknown bytes", "some bytes", {"pre": gpt2, "unk_token": "<unk>"}

    llama = {"unk_token": "<unk>", "fuse_unk": True, "byte_fallback": True, "template": "<s> $A"}
    legacy = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    yield "prepend", "words", llama | {"normalizer": legacy}
    for scheme in ("always", "first", "never"):
        metaspace = pre.Metaspace(prepend_scheme=scheme, split=False)
        yield f"metaspace {scheme}", "words", llama | {"pre": metaspace}
    yield "merges across words", "phrases", llama | {"normalizer": legacy}
    yield "metaspace split", "phrases", {"pre": pre.Metaspace(), "unk_token": "<unk>"}


def build(name, vocabulary, settings):
    options = {k: v for k, v in settings.items() if k not in ("pre", "normalizer", "template")}
    merges = [tuple(merge) for merge in vocabulary["merges"]]
    tokenizer = Tokenizer(models.BPE(vocabulary["vocab"], merges, **options))
    tokenizer.normalizer = settings.get("normalizer")
    tokenizer.pre_tokenizer = settings.get("pre")
    tokenizer.add_special_tokens(["<s>", "<|end|>"])
    tokenizer.add_tokens([AddedToken(text, normalized=False) for text in ("<think>", "<think>ing")])
    if not name.startswith("gguf"):
        tokenizer.add_special_tokens([AddedToken("<mask>", lstrip=True, normalized=False)])
        tokenizer.add_tokens([AddedToken("<eat>", rstrip=True, normalized=False), "<late>"])
    if "template" in settings:
        specials = [(text, tokenizer.token_to_id(text)) for text in ("<s>", "<|end|>")]
        tokenizer.post_processor = processors.TemplateProcessing(
            single=settings["template"], special_tokens=specials
        )
    return tokenizer


def write_cases(path):
    """Each case is a line, and shares its vocabulary with others, to keep the file small."""
    shared = vocabularies()
    lines = [{"texts": TEXTS, "vocabularies": shared}]
    for name, vocabulary, settings in kinds():
        tokenizer = build(name, shared[vocabulary], settings)
        file = json.loads(tokenizer.to_str())
        del file["model"]["vocab"], file["model"]["merges"]
        ids = [tokenizer.encode(text).ids for text in TEXTS]
        lines.append({"name": name, "vocabulary": vocabulary, "tokenizer": file, "ids": ids})
    compact = (json.dumps(line, ensure_ascii=False, separators=(",", ":")) for line in lines)
    path.write_text("[" + ",\n".join(compact) + "]\n")


if __name__ == "__main__":
    write_cases(Path(__file__).resolve().parents[1] / "frontend/tokenizer/cases.json")
