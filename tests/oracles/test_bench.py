"""The benchmark's random models are like real ones, and the benchmark runs."""

import importlib
import shutil
import sys

import gguf
import numpy as np
import pytest
from convert import gguf_views
from programs import BIN, ROOT, output_of
from real_models import MIXES, SMOLLM2

BENCH = ROOT / "tools/bench"


def generated(shape, mix, folder):
    path = folder / f"{shape}-{mix}.gguf"
    output_of(sys.executable, BENCH / "generate.py", shape, mix.lower(), path)
    return path


def layout(path):
    return {t.name: (t.tensor_type, list(t.shape)) for t in gguf.GGUFReader(path).tensors}


@pytest.mark.parametrize("mix", MIXES)
def test_types_are_those_of_llama_quantize(mix, scratch):
    requantized = scratch / "requantized.gguf"
    output_of("llama-quantize", generated("tiny", "F16", scratch), requantized, mix)
    assert layout(generated("tiny", mix, scratch)) == layout(requantized)


def test_narrow_rows_and_a_tied_output_get_the_real_files_types(scratch):
    assert layout(generated("smollm2-135m", "Q4_K_M", scratch)) == layout(
        SMOLLM2.quantized("Q4_K_M")
    )


@pytest.mark.parametrize("mix", [*MIXES, "F16", "BF16"])
def test_weights_are_centred_and_of_the_usual_size(mix, scratch):
    for tensor in gguf.GGUFReader(generated("tiny", mix, scratch)).tensors:
        if len(tensor.shape) == 2:
            values = gguf.dequantize(tensor.data, tensor.tensor_type)
            assert abs(values.mean()) < 0.001
            assert values.std() == pytest.approx(0.02, rel=0.2)


@pytest.mark.parametrize("mix", ["bf16", "q4_0", "q4_k_m"])
def test_the_gpu_check_reads_the_values_that_gguf_py_does(mix, scratch, monkeypatch):
    monkeypatch.syspath_prepend(BENCH)
    path = generated("tiny", mix, scratch)
    model = importlib.import_module("torch_model").load("tiny", mix, path).cpu()
    stored = {tensor.name: tensor for tensor in gguf.GGUFReader(path).tensors}
    for name, shape, view in gguf_views(model):
        expected = gguf.dequantize(stored[name].data, stored[name].tensor_type)
        np.testing.assert_array_equal(view.reshape(shape), expected, err_msg=name)


def test_bench_prints_a_ratio_for_each_row():
    flags = ["--bin", BIN, "--peer", shutil.which("llama-bench"), "--rounds", 1, "-t", 1]
    works = ["-p", 8, "-p", 20, "-n", 4, "-d", 16]
    table = output_of(sys.executable, BENCH / "bench.py", "tiny:q4_k_m", *flags, *works)
    rows = [line for line in table.splitlines() if line.startswith("tiny")]
    assert [row.split()[1] for row in rows] == ["prefill", "prefill", "decode", "decode"]
    for row in rows:
        ours, theirs, ratio, share = row.split()[-4:]
        assert float(ratio[:-1]) == pytest.approx(float(ours) / float(theirs), rel=0.1)
        assert share.removesuffix("%").isdigit()


def test_bench_times_the_first_token():
    flags = ["--bin", BIN, "--peer", shutil.which("llama-bench"), "--rounds", 1, "-p", 0, "-n", 0]
    model = SMOLLM2.quantized("Q8_0")
    table = output_of(sys.executable, BENCH / "bench.py", model, *flags, "--start")
    (row,) = (line for line in table.splitlines() if "first token" in line)
    ours, theirs, ratio, _ = row.split()[-4:]
    assert float(ratio[:-1]) == pytest.approx(float(theirs) / float(ours), rel=0.1)
