llmc_test(base SOURCES files_test.cc)
