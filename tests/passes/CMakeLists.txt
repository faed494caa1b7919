llmc_test(passes SOURCES passes_test.cc DEPS llmc_test_models)
