add_subdirectory(kernels)

# The compiler shares this with the runtime.
llmc_library(cpu_scratch SOURCES scratch.cc DEPS llmc_schema)

llmc_library(cpu_runtime
  SOURCES
    anonymous_memory.cc attention_task.cc cpu_device.cc evaluator.cc host.cc invocation.cc
    matmul_grid.cc matmul_task.cc row_decoder.cc score_tasks.cc tasks.cc
    thread_pool.cc
  DEPS llmc_cpu_kernels llmc_cpu_scratch llmc_plan Threads::Threads)
