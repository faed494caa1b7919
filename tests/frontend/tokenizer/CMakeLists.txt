llmc_test(tokenizer SOURCES import_test.cc vocabularies_test.cc DEPS llmc_gguf llmc_tokenizer_import)
