llmc_library(ir
  SOURCES builder.cc evaluator.cc op.cc parser.cc printer.cc region.cc type.cc type_inference.cc
    verifier.cc
  DEPS llmc_weights)
set_source_files_properties(evaluator.cc PROPERTIES COMPILE_OPTIONS -O3)
