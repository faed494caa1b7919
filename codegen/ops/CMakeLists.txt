llmc_library(ops
  SOURCES
    activations.cc attention.cc cells.cc expression.cc gemm.cc gpu_backend.cc kv_cache.cc
    matmul.cc matvec.cc online_softmax.cc piece.cc prologue.cc rotation.cc row_ops.cc segments.cc
    streamed_products.cc tiled_matmul.cc unfused_attention.cc weight_reader.cc
    sampling.cc sampling_tournament.cc
  DEPS llmc_backend llmc_kernel)
