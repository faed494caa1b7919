llmc_library(cpu_backend SOURCES cpu_backend.cc DEPS llmc_backend llmc_cpu_scratch)
