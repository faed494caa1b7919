llmc_library(model_files
  SOURCES json.cc model_file.cc
  DEPS llmc_base nlohmann_json::nlohmann_json)

add_subdirectory(gguf)
add_subdirectory(tokenizer)
