# The prelude becomes a string literal, so that llmc needs no file beside it.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS prelude.cuh)
file(READ prelude.cuh prelude)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/cuda_prelude.inc
  CONTENT "R\"prelude(@prelude@)prelude\"\n" @ONLY)

llmc_library(cuda_backend
  SOURCES cuda_backend.cc nvrtc.cc printer.cc spelling.cc
  DEPS llmc_cuda_headers llmc_ops absl::log)
