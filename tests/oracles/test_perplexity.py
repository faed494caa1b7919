"""`llmrt perplexity` gives llama-perplexity's figures."""

import re
import subprocess
from pydoc_data.topics import topics

import pytest
from programs import BIN, Plan, output_of
from real_models import GPT2


def figures(output):
    return [float(figure) for figure in re.search(r"PPL = (\S+) \+/- (\S+)", output).groups()]


def test_perplexity(scratch):
    text = scratch / "text.txt"
    text.write_text(" ".join(topics["objects"].split()))
    flags = ["-f", text, "-c", "64", "--chunks", "3"]
    command = ["llama-perplexity", "-m", GPT2.gguf, "-b", "64", "--device", "none", *flags]
    theirs = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    plan = Plan(GPT2.gguf, "cpu", scratch, weights="f32")
    ours = output_of(BIN / "llmrt", "perplexity", plan.path, *flags)
    assert figures(ours) == pytest.approx(figures(theirs.stdout), rel=0.002)
