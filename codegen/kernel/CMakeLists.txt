llmc_library(kernel SOURCES builder.cc control.cc team.cc values.cc)
