llmc_test(compiler SOURCES compile_test.cc plan_checker_test.cc DEPS llmc_plan_checker llmc_test_models)
add_subdirectory(tuner)
