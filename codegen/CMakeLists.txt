llmc_library(backend SOURCES plan_builder.cc DEPS llmc_schema)

add_subdirectory(cpu)
add_subdirectory(kernel)
add_subdirectory(ops)
add_subdirectory(cuda)
add_subdirectory(spirv)
