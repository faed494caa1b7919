llmc_library(test_support
  SOURCES files.cc random_weights.cc
  DEPS llmc_weights GTest::gmock)
set_source_files_properties(files.cc PROPERTIES
  COMPILE_DEFINITIONS LLMC_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
set_source_files_properties(random_weights.cc PROPERTIES COMPILE_OPTIONS -O2)

llmc_library(test_models SOURCES random_model.cc DEPS llmc_compiler llmc_test_support)
