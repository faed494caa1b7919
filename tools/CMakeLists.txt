llmc_library(command_line SOURCES output.cc prompt.cc table.cc DEPS llmc_base CLI11::CLI11)
target_compile_definitions(llmc_command_line INTERFACE LLMC_VERSION="${PROJECT_VERSION}")

add_subdirectory(llmc)
add_subdirectory(llmrt)
