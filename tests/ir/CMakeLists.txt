llmc_test(ir SOURCES evaluator_test.cc text_test.cc DEPS llmc_test_models)
