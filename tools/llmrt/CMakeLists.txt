llmc_program(llmrt
  SOURCES bandwidth.cc bench.cc cpu_limits.cc devices.cc loading.cc main.cc npy_writer.cc
    perplexity.cc profile.cc run.cc trace_writer.cc traffic.cc
  DEPS llmc_command_line llmc_generation nlohmann_json::nlohmann_json)
# Reading arguments takes no time, and optimizing CLI11 takes a minute.
set_source_files_properties(main.cc PROPERTIES COMPILE_OPTIONS -O0)
