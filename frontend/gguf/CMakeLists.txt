llmc_library(gguf SOURCES gguf_file.cc DEPS llmc_model_files)
