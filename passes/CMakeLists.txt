llmc_library(passes
  SOURCES dead_code.cc elementwise_chain.cc fuser.cc hoist_row_selection.cc matmul_epilogue.cc
    named_fusions.cc norm_prologue.cc pattern.cc pipeline.cc sibling_matmuls.cc
  DEPS llmc_ir)
