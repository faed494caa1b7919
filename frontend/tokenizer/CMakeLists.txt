llmc_library(tokenizer_import
  SOURCES end_tokens.cc folder_tokenizer.cc gguf_tokenizer.cc split_patterns.cc tables.cc
  DEPS llmc_model_files llmc_text)
