llmc_test(kernel SOURCES builder_test.cc dependency_wait_test.cc DEPS llmc_kernel)
