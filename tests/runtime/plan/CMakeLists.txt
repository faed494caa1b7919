llmc_test(plan SOURCES overlap_test.cc placement_test.cc plan_file_test.cc step_shape_test.cc
  DEPS llmc_engine llmc_test_models)
