# build/stand-in holds libraries with the names of NVIDIA's, and the kernels that they have compiled.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand-in)
configure_file(host_prelude.h ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/host_prelude.h COPYONLY)

add_library(cuda_stand_in SHARED
  block.cc dependency_check.cc device_memory.cc driver_api.cc host_fragments.cc host_kernel.cc
  host_prelude.cc kernel_image.cc state.cc stream.cc)
set_target_properties(cuda_stand_in PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
target_link_libraries(cuda_stand_in PUBLIC llmc_common llmc_cuda_headers
  PRIVATE llmc_base llmc_schema)
set_source_files_properties(host_kernel.cc PROPERTIES
  COMPILE_DEFINITIONS LLMC_HOST_COMPILER="${CMAKE_CXX_COMPILER}")
# Fortified builds refuse to jump between stacks.
set_source_files_properties(
  block.cc dependency_check.cc host_fragments.cc host_prelude.cc kernel_image.cc
  PROPERTIES COMPILE_OPTIONS "-O2;-U_FORTIFY_SOURCE;-fno-semantic-interposition")

add_library(cublaslt_stand_in SHARED cublaslt_api.cc)
set_target_properties(cublaslt_stand_in PROPERTIES OUTPUT_NAME cublasLt SOVERSION 13)
target_link_libraries(cublaslt_stand_in PRIVATE cuda_stand_in)
target_compile_options(cublaslt_stand_in PRIVATE -O3)
