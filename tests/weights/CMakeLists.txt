llmc_test(weights SOURCES packing_test.cc)
