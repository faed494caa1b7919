llmc_embed(prelude.cuh cuda_prelude)

llmc_library(cuda_backend
  SOURCES cuda_backend.cc nvrtc.cc printer.cc spelling.cc
  DEPS llmc_cuda_headers llmc_ops absl::log)
