"""What `./dev bench` times when it is given no model, and what each row should reach."""

from peers import START, Work

PREFILL, DECODE = Work("prefill", 512), Work("decode", 128)
OTHER_PROMPTS = {Work("prefill", tokens): "" for tokens in (7, 100, 3000)}

CPU_GOALS: dict[str, dict[Work, str]] = {
    "llama-3.2-1b:q4_k_m": {
        PREFILL: "2x",
        DECODE: "1.05x and 93%",
        Work("decode", 128, depth=4096): "1.5x",
        START: "3x",
        **OTHER_PROMPTS,
    },
    "llama-3.2-1b:q4_0": {PREFILL: "2x or 62%"},
    "llama-3.2-1b:q8_0": {PREFILL: "2x or 62%"},
    "smollm2-135m:q8_0": {PREFILL: "2x", **OTHER_PROMPTS},
    "smollm2-135m:bf16": {PREFILL: "1.5x"},
    "smollm2-135m:q4_0": {DECODE: "1.5x"},
    # No kernel is tuned for these shapes.
    "smollm2-360m:q4_k_m": {PREFILL: "", DECODE: ""},
    "tinyllama-1.1b:q4_k_m": {PREFILL: "", DECODE: ""},
}

SCALING_MODEL = "llama-3.2-1b:q4_k_m"
"""The model on which llmc is also compared with itself."""
