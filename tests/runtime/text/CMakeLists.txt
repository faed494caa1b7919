llmc_test(text SOURCES reply_test.cc sampler_test.cc DEPS llmc_tokenizer_import)

find_package(benchmark REQUIRED)
add_executable(sampler_benchmark sampler_benchmark.cc)
target_link_libraries(sampler_benchmark PRIVATE llmc_text benchmark::benchmark_main)
set_target_properties(sampler_benchmark PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-bin)
