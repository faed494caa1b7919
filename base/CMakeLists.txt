llmc_library(base
  SOURCES atomic_file.cc mapped_file.cc shared_library.cc
  DEPS hwy::hwy ${CMAKE_DL_LIBS})
