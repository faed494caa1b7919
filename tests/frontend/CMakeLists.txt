llmc_library(test_fixtures SOURCES fixtures.cc DEPS llmc_frontend llmc_test_support)
llmc_test(frontend SOURCES formats_test.cc import_test.cc DEPS llmc_test_fixtures)
add_subdirectory(tokenizer)
