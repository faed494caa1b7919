add_subdirectory(plan)
add_subdirectory(text)
add_subdirectory(cpu)
add_subdirectory(cuda)
add_subdirectory(vulkan)

llmc_library(engine
  SOURCES devices.cc engine.cc memory_fit.cc step_builder.cc steps_ahead.cc
  DEPS llmc_cpu_runtime llmc_cuda_runtime llmc_plan llmc_vulkan_runtime)
