llmc_library(finite SOURCES finite.cc)
# Every logit of every step is checked, which needs the vectorizer.
target_compile_options(llmc_finite PRIVATE -O3)

add_subdirectory(plan)
add_subdirectory(text)
add_subdirectory(cpu)
add_subdirectory(cuda)
add_subdirectory(vulkan)

llmc_library(engine
  SOURCES devices.cc engine.cc memory_fit.cc step_builder.cc steps_ahead.cc
  DEPS llmc_cpu_runtime llmc_cuda_runtime llmc_plan llmc_vulkan_runtime)
