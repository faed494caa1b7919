"""Measures how far llmrt's logits are from PyTorch's in f32, beside a yardstick.

The yardstick is the same model with the rounding that llama.cpp has on a GPU: the inputs of matmuls
to int8 in blocks of 32, or to BF16 where the weights are that, and keys and values to f16.
"""

import argparse
import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch_model import DEVICE, load


def through_int8(rows: Tensor) -> Tensor:
    blocks = rows.unflatten(-1, (-1, 32))
    scales = blocks.abs().amax(-1, keepdim=True).clamp(min=1e-30) / 127
    return ((blocks / scales).round() * scales).flatten(-2)


def through_bf16(rows: Tensor) -> Tensor:
    return rows.bfloat16().float()


@contextmanager
def usual_rounding(model: torch.nn.Module, mix: str) -> Iterator[None]:
    narrow = through_bf16 if mix == "bf16" else through_int8
    with ExitStack() as hooks:
        for name, module in model.named_modules():
            if isinstance(module, torch.nn.Linear):
                hooks.enter_context(module.register_forward_pre_hook(lambda _, x: narrow(x[0])))
            if name.endswith(("k_proj", "v_proj")):
                hooks.enter_context(module.register_forward_hook(lambda *x: x[2].half().float()))
        yield


def divergences(actual: Tensor, expected: Tensor) -> Tensor:
    """The KL divergence of each row, in nats."""
    log_q, log_p = (rows.double().log_softmax(1) for rows in (actual, expected))
    return (log_p.exp() * (log_p - log_q)).sum(1)


def compare(model: torch.nn.Module, mix: str, run: Path) -> dict[str, list[float]]:
    """llmrt's mean divergence and the yardstick's, apart for the prompt and the reply."""
    reply = json.loads(run.with_suffix(".json").read_text())
    tokens = torch.tensor([reply["prompt_tokens"] + reply["tokens"][:-1]], device=DEVICE)
    expected = model(tokens).logits[0]
    with usual_rounding(model, mix):
        yardstick = model(tokens).logits[0]
    ours = torch.from_numpy(np.load(run.with_suffix(".npy"))).to(DEVICE)
    rows = torch.stack([divergences(ours, expected), divergences(yardstick, expected)])
    prompt = len(reply["prompt_tokens"])
    return {
        f"prefill {prompt}": rows[:, :prompt].mean(1).tolist(),
        f"decode from {prompt}": rows[:, prompt:].mean(1).tolist(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape")
    parser.add_argument("mix")
    parser.add_argument("model", type=Path)
    parser.add_argument("runs", type=Path, nargs="+", help="RUN.json and RUN.npy, from llmrt run")
    arguments = parser.parse_args()
    model = load(arguments.shape, arguments.mix, arguments.model)
    results: dict[str, list[float]] = {}
    for run in arguments.runs:
        results |= compare(model, arguments.mix, run)
    print(json.dumps(results))


if __name__ == "__main__":
    main()
