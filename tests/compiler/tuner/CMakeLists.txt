llmc_test(tuner SOURCES device_trials_test.cc tuner_test.cc DEPS llmc_test_models llmc_tuner)
