add_subdirectory(stand_in)

llmc_test(cuda_runtime
  SOURCES cuda_device_test.cc dependency_check_test.cc gemm_test.cc loaded_kernel_test.cc
    on_stand_in.cc stand_in_test.cc step_graph_test.cc upload_test.cc
  DEPS llmc_engine llmc_test_models)
add_dependencies(cuda_runtime_test cublaslt_stand_in)
target_compile_definitions(cuda_runtime_test PRIVATE LLMC_STAND_IN="$<TARGET_FILE:cuda_stand_in>")
# Puts LD_LIBRARY_PATH before the run path, so that a test can hide the real cuBLASLt.
target_link_options(cuda_runtime_test PRIVATE -Wl,--enable-new-dtags)
