"""What gpu-check times, and what an H100 should reach."""

from dataclasses import dataclass, replace

from peers import Work


@dataclass(frozen=True)
class Row:
    work: Work
    goal: str = "-"
    limit: float | None = None
    """The tokens a second that an H100's memory or tensor cores allow."""


@dataclass(frozen=True)
class Workload:
    target: str
    shape: str
    mix: str
    rows: tuple[Row, ...]

    @property
    def model(self) -> str:
        return f"{self.shape}-{self.mix}"

    def __str__(self) -> str:
        return f"{self.model} on {self.target}"

    def shrunk(self) -> "Workload":
        """Small enough for a software device."""
        rows = (
            Row(Work(row.work.phase, row.work.tokens // 32 + 1, row.work.depth // 512))
            for row in self.rows
        )
        return replace(self, shape="tiny", rows=tuple(rows))


PREFILL, DECODE = Work("prefill", 512), Work("decode", 128)

GOALS = [
    Workload(
        "cuda",
        "llama-2-7b",
        "q4_0",
        (Row(DECODE, "565, 2x", 830), Row(PREFILL, "23,000, 2x", 62e3)),
    ),
    Workload("cuda", "llama-3.2-1b", "q4_k_m", (Row(DECODE, "1,800, 2x", 3870),)),
    Workload("cuda", "llama-3.2-1b", "bf16", (Row(DECODE, "1,053", 1263),)),
    Workload("vulkan", "llama-2-7b", "q4_0", (Row(DECODE, "2x", 830), Row(PREFILL, "1.2x", 62e3))),
]

# Only the models above are tuned for.
OTHERS = [
    Workload(target, shape, mix, tuple(map(Row, works)))
    for target in ("cuda", "vulkan")
    for shape, mix, works in [
        ("llama-3.1-8b", "q4_k_m", [DECODE, PREFILL, replace(DECODE, depth=8192)]),
        ("llama-2-7b", "q4_0", [Work("prefill", tokens) for tokens in (32, 128, 513)]),
        ("llama-3.2-3b", "q4_k_m", [DECODE, PREFILL]),
    ]
]
