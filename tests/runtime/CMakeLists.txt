add_subdirectory(plan)
add_subdirectory(text)
add_subdirectory(cpu)
add_subdirectory(cuda)
add_subdirectory(vulkan)

llmc_test(engine SOURCES memory_fit_test.cc step_builder_test.cc DEPS llmc_engine llmc_backend)
