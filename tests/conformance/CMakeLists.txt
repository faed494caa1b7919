llmc_test(conformance
  SOURCES attention_test.cc decoder_test.cc matmul_test.cc rows_test.cc target_test.cc
  DEPS llmc_plan_checker llmc_test_models)
