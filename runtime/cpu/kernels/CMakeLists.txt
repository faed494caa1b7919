llmc_library(cpu_kernels
  SOURCES attention.cc elementwise.cc instruction_set.cc matmul.cc peak.cc reductions.cc
  DEPS llmc_weights hwy::hwy)

# Each instruction set compiles every kernel once more, so there are only those that differ enough.
# instruction_set.cc names them.
set(targets HWY_AVX3_ZEN4 HWY_AVX3_DL HWY_AVX2 HWY_SSE2 HWY_NEON_BF16 HWY_NEON_WITHOUT_AES HWY_EMU128)
list(JOIN targets "|" targets)
target_compile_definitions(llmc_cpu_kernels PRIVATE "HWY_DISABLED_TARGETS=(~(${targets}))")
