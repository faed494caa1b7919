llmc_library(model_files
  SOURCES formats.cc json.cc model_file.cc stored_tensor.cc
  DEPS llmc_weights nlohmann_json::nlohmann_json)
# Its loops touch every weight of a model, and need the vectorizer.
set_source_files_properties(formats.cc PROPERTIES COMPILE_OPTIONS -O3)

add_subdirectory(gguf)
add_subdirectory(tokenizer)

llmc_library(frontend
  SOURCES
    description.cc import.cc settings.cc
    gguf/describe_gguf.cc
    models/decoder.cc models/family.cc models/gpt2.cc models/llama.cc models/model_builder.cc
    models/rope.cc
    safetensors/config_file.cc safetensors/describe_folder.cc safetensors/safetensors_file.cc
  DEPS llmc_gguf llmc_ir llmc_schema llmc_tokenizer_import)
