find_package(Vulkan REQUIRED)

llmc_library(vulkan_runtime
  SOURCES allocation.cc api.cc blocks.cc context.cc launch_timer.cc physical_device.cc pipelines.cc
    plan_memory.cc recording.cc requirements.cc schedule.cc transfer.cc vulkan_device.cc
  DEPS llmc_plan Vulkan::Headers)
target_compile_definitions(llmc_vulkan_runtime PUBLIC VK_NO_PROTOTYPES)
