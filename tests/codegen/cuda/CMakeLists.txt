find_program(LLMC_CUOBJDUMP cuobjdump REQUIRED)

llmc_test(cuda_backend
  SOURCES cuda_backend_test.cc disassembly.cc printer_test.cc real_shapes_test.cc
  DEPS llmc_test_models)
target_compile_definitions(cuda_backend_test PRIVATE LLMC_CUOBJDUMP="${LLMC_CUOBJDUMP}")
