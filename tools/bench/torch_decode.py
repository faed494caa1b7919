"""Times PyTorch's decoding in BF16, compiled into a CUDA graph, with a static cache.

Compiling takes a minute, so one process serves every round: it prints its name when it is ready,
and then answers each line of standard input with one run's tokens a second.
"""

import argparse
import sys
import time
from pathlib import Path

import torch
import transformers
from torch_model import DEVICE, load

WARM_UPS = 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape")
    parser.add_argument("model", type=Path)
    parser.add_argument("tokens", type=int)
    parser.add_argument("--rehearse", action="store_true", help="trace, but generate no code")
    arguments = parser.parse_args()
    if DEVICE != "cuda" and not arguments.rehearse:
        sys.exit("PyTorch finds no GPU")

    torch.set_grad_enabled(False)
    model = load(arguments.shape, "bf16", arguments.model).bfloat16()
    cache = transformers.StaticCache(model.config, max_cache_len=arguments.tokens)
    tokens = torch.randint(model.config.vocab_size, (arguments.tokens, 1, 1), device=DEVICE)

    def step(token: torch.Tensor) -> torch.Tensor:
        return model(token, past_key_values=cache, use_cache=True).logits

    step(tokens[0])  # The cache must allocate its tensors outside the graph.
    how = {"backend": "eager"} if arguments.rehearse else {"mode": "reduce-overhead"}
    compiled = torch.compile(step, fullgraph=True, **how)

    def speed() -> float:
        cache.reset()
        start = time.perf_counter()
        for token in tokens:
            torch.compiler.cudagraph_mark_step_begin()
            logits = compiled(token)
        logits.cpu()  # Only the last step is waited for, which favours PyTorch.
        return len(tokens) / (time.perf_counter() - start)

    for _ in range(WARM_UPS):
        speed()
    print(f"PyTorch {torch.__version__}, transformers {transformers.__version__}", flush=True)
    for _ in sys.stdin:
        print(speed(), flush=True)


if __name__ == "__main__":
    main()
