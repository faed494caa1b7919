"""Times `llmc tokenize` beside Hugging Face's tokenizers, on one thread and in turns."""

import argparse
import json
import os
import time
from collections.abc import Callable
from pathlib import Path

from peers import output_of
from racing import Timer, race
from tokenizers import Tokenizer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("llmc", type=Path)
    parser.add_argument("model", type=Path, help="a folder with a tokenizer.json")
    parser.add_argument("text", type=Path)
    arguments = parser.parse_args()
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    tokenizer = Tokenizer.from_file(str(arguments.model / "tokenizer.json"))
    text = arguments.text.read_bytes()

    def ours() -> str:
        """Includes starting, loading the vocabulary and printing."""
        return output_of(arguments.llmc, "tokenize", arguments.model, "-f", arguments.text)

    def theirs() -> object:
        """The quickest of its calls, which keeps no offsets."""
        return tokenizer.encode_batch_fast([text.decode()])[0].ids

    def timed(tokenize: Callable[[], object]) -> Timer:
        def megabytes_a_second() -> float:
            started = time.perf_counter()
            tokenize()
            return len(text) / (time.perf_counter() - started) / 1e6

        return megabytes_a_second

    if json.loads(ours()) != theirs():
        raise SystemExit("the two give different tokens")
    speed, other = race([[timed(ours)], [timed(theirs)]], rounds=3)
    print(f"llmc {speed:.1f} MB/s, tokenizers {other:.1f} MB/s: {speed / other:.2f}x")


if __name__ == "__main__":
    main()
