llmc_test(programs
  SOURCES errors_test.cc llmc_test.cc llmrt_test.cc profile_test.cc program_test.cc
  DEPS llmc_cpu_kernels llmc_test_fixtures)
add_dependencies(programs_test llmc llmrt)
set_source_files_properties(program_test.cc PROPERTIES
  COMPILE_DEFINITIONS LLMC_PROGRAM_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
