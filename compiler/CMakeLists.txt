llmc_library(compiler
  SOURCES compile.cc plan_import.cc plan_writer.cc weight_precision.cc
  DEPS llmc_backends llmc_lowering llmc_passes llmc_plan Threads::Threads)
set_source_files_properties(compile.cc PROPERTIES
  COMPILE_DEFINITIONS LLMC_VERSION="${PROJECT_VERSION}")
set_source_files_properties(weight_precision.cc PROPERTIES COMPILE_OPTIONS -O3)

llmc_library(plan_checker SOURCES plan_checker.cc DEPS llmc_compiler llmc_engine)

add_subdirectory(tuner)
