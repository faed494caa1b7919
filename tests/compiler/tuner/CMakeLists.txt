llmc_test(tuner SOURCES tuner_test.cc DEPS llmc_tuner)
