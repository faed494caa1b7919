llmc_library(ops
  SOURCES
    activations.cc attention.cc attention_output.cc cells.cc encoded_rows.cc expression.cc
    gpu_backend.cc kv_cache.cc library_products.cc matmul.cc matvec.cc panel_sums.cc
    partial_attention.cc piece.cc products.cc prologue.cc rotation.cc row_ops.cc running_scale.cc
    sampling.cc sampling_tournament.cc scalar_products.cc segments.cc streamed_attention.cc
    streamed_products.cc tiled_attention.cc tiled_products.cc unfused_attention.cc weight_reader.cc
  DEPS llmc_backend llmc_kernel)
