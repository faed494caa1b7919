"""The real models under test, and the files made from them, which are kept under build/."""

from dataclasses import dataclass
from pathlib import Path
from pydoc_data.topics import topics

from convert import convert
from huggingface_hub import snapshot_download
from programs import ROOT, output_of
from transformers import AutoTokenizer

CACHE = ROOT / "build/oracles"
MIXES = ["Q8_0", "Q4_0", "Q4_K_M"]


def cached(name, make):
    """Calls make(path) unless an earlier run has finished doing so."""
    path = CACHE / name
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        partial = CACHE / f"partial-{name}"
        make(partial)
        partial.rename(path)
    return path


@dataclass(frozen=True)
class RealModel:
    name: str
    repository: str
    stored_type: str
    pre_tokenizer: str

    def __str__(self):
        return self.name

    @property
    def folder(self):
        patterns = {"allow_patterns": ["*.json", "model.safetensors"], "ignore_patterns": "onnx/*"}
        return Path(snapshot_download(self.repository, **patterns))

    @property
    def gguf(self):
        """It holds the folder's values exactly."""
        return cached(
            f"{self.name}.gguf",
            lambda path: convert(self.folder, path, self.stored_type, self.pre_tokenizer),
        )

    def quantized(self, mix):
        return cached(
            f"{self.name}-{mix}.gguf",
            lambda path: output_of("llama-quantize", self.gguf, path, mix),
        )

    def prompt(self, topic, length):
        """The start of a section of Python's manual: English prose that is always at hand."""
        text = " ".join(topics[topic].split()[: 2 * length])
        tokens = AutoTokenizer.from_pretrained(self.folder)(text).input_ids
        assert len(tokens) >= length
        return tokens[:length]


SMOLLM2 = RealModel("smollm2", "HuggingFaceTB/SmolLM2-135M-Instruct", "BF16", "smollm")
GPT2 = RealModel("gpt2", "openai-community/gpt2", "F32", "gpt-2")
MODELS = [SMOLLM2, GPT2]
