find_package(SPIRV-Tools REQUIRED)

llmc_library(vulkan_backend
  SOURCES
    arithmetic.cc global_memory.cc module.cc spirv_tools.cc variables.cc vulkan_backend.cc writer.cc
  DEPS llmc_ops SPIRV-Tools)
