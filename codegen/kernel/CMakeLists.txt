llmc_library(kernel SOURCES builder.cc control.cc dependency_wait.cc team.cc values.cc)
