llmc_library(backend SOURCES plan_builder.cc DEPS llmc_schema)

add_subdirectory(cpu)
add_subdirectory(kernel)
add_subdirectory(ops)
add_subdirectory(cuda)
add_subdirectory(spirv)

llmc_library(lowering
  SOURCES buffer_table.cc lowering.cc region_reader.cc task_selection.cc
  DEPS llmc_backend llmc_ir)
llmc_library(backends SOURCES backends.cc DEPS llmc_backend llmc_cpu_backend llmc_cuda_backend llmc_vulkan_backend)
