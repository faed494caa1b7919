set(schemas model.fbs plan.fbs task.fbs tokenizer.fbs)
set(schema_directory ${PROJECT_BINARY_DIR}/generated/schema)
list(TRANSFORM schemas REPLACE "(.*)\\.fbs" "${schema_directory}/\\1_generated.h"
  OUTPUT_VARIABLE schema_headers)
add_custom_command(
  OUTPUT ${schema_headers}
  COMMAND flatbuffers::flatc --cpp --cpp-std c++17 --scoped-enums --gen-object-api --gen-compare
    -o ${schema_directory} ${schemas}
  DEPENDS ${schemas}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
add_custom_target(llmc_schema_headers DEPENDS ${schema_headers})
add_dependencies(llmc_generated llmc_schema_headers)

llmc_library(schema SOURCES form_codec.cc DEPS llmc_weights flatbuffers::flatbuffers)
add_dependencies(llmc_schema llmc_schema_headers)

pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET GLOBAL libxxhash)
llmc_library(plan SOURCES overlap.cc placement.cc plan_file.cc step_shape.cc
  DEPS llmc_schema PkgConfig::xxhash)
