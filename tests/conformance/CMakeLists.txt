# CTest runs the CUDA cases on the stand-in driver. Run by hand, the program uses the real one.
llmc_test(conformance
  SOURCES attention_test.cc decoder_test.cc matmul_test.cc model_test.cc overlap_test.cc
    rows_test.cc sampling_test.cc target_test.cc
  DEPS llmc_generation llmc_plan_checker llmc_test_fixtures llmc_test_models
  PROPERTIES ENVIRONMENT_MODIFICATION
    LD_LIBRARY_PATH=path_list_prepend:${PROJECT_BINARY_DIR}/stand-in)
add_dependencies(conformance_test cublaslt_stand_in)
