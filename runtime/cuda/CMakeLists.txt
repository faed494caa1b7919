# Only CUDA's headers are needed to build: its libraries are loaded on demand.
find_path(LLMC_CUDA_INCLUDE_DIR cublasLt.h REQUIRED
  PATH_SUFFIXES targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include targets/sbsa-linux/include)
add_library(llmc_cuda_headers INTERFACE)
target_include_directories(llmc_cuda_headers SYSTEM INTERFACE ${LLMC_CUDA_INCLUDE_DIR})

llmc_library(cuda_runtime
  SOURCES cuda_device.cc driver.cc gemm.cc launcher.cc loaded_kernel.cc step_graph.cc upload.cc
  DEPS llmc_cuda_headers llmc_plan)
