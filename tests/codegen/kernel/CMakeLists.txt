llmc_test(kernel SOURCES builder_test.cc DEPS llmc_kernel)
