llmc_test(spirv SOURCES writer_test.cc DEPS llmc_vulkan_test_support)
