set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${CMAKE_CURRENT_SOURCE_DIR}/validation.cmake)

llmc_library(vulkan_test_support
  SOURCES kernel_plan.cc
  DEPS llmc_compiler llmc_kernel llmc_test_support llmc_vulkan_backend llmc_vulkan_runtime)

llmc_test(vulkan_runtime
  SOURCES driver_spy.cc matrices_test.cc schedule_test.cc vulkan_device_test.cc
  DEPS llmc_plan_checker llmc_test_models llmc_vulkan_test_support)
