llmc_library(cpu_test_support SOURCES packed_matrix.cc DEPS llmc_cpu_kernels)
target_compile_options(llmc_cpu_test_support PRIVATE -O2)

llmc_test(cpu
  SOURCES attention_kernels_test.cc cpu_device_test.cc host_test.cc matmul_grid_test.cc
    matmul_kernels_test.cc thread_pool_test.cc
  DEPS llmc_cpu_runtime llmc_cpu_test_support llmc_plan_checker llmc_test_models)

find_package(benchmark REQUIRED)
add_executable(cpu_benchmark kernels_benchmark.cc)
target_link_libraries(cpu_benchmark PRIVATE
  llmc_cpu_test_support llmc_test_support benchmark::benchmark_main)
set_target_properties(cpu_benchmark PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-bin)
