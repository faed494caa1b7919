# How every library, program and test of the project is declared.

add_library(llmc_common INTERFACE)
target_include_directories(llmc_common INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(llmc_common SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/generated)
target_compile_definitions(llmc_common INTERFACE ABSL_DEFINE_UNQUALIFIED_STATUS_MACROS)
target_compile_options(llmc_common INTERFACE
  -Wall -Wextra -Wno-missing-field-initializers -Wno-sign-compare)
target_link_options(llmc_common INTERFACE -Wl,--as-needed)
target_link_libraries(llmc_common INTERFACE
  absl::check absl::cleanup absl::flat_hash_map absl::flat_hash_set absl::function_ref
  absl::inlined_vector absl::span absl::status absl::status_macros absl::statusor absl::str_format
  absl::strings absl::time)

# llmc_library(NAME SOURCES ... DEPS ...) declares the static library llmc_NAME.
function(llmc_library name)
  cmake_parse_arguments(arg "" "" "SOURCES;DEPS" ${ARGN})
  add_library(llmc_${name} STATIC ${arg_SOURCES})
  target_link_libraries(llmc_${name} PUBLIC llmc_common ${arg_DEPS})
endfunction()

# llmc_program(NAME SOURCES ... DEPS ...) declares a program that is installed to bin/.
function(llmc_program name)
  cmake_parse_arguments(arg "" "" "SOURCES;DEPS" ${ARGN})
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE llmc_common ${arg_DEPS})
  # A search path for the build alone would be padded with empty entries, and those name the current
  # directory.
  set_target_properties(${name} PROPERTIES BUILD_WITH_INSTALL_RPATH ON
    INSTALL_RPATH "$ORIGIN/../lib" INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ${name})
endfunction()

# llmc_test(NAME SOURCES ... DEPS ... [PROPERTIES ...]) declares the GoogleTest program NAME_test,
# whose tests get the CTest properties.
function(llmc_test name)
  cmake_parse_arguments(arg "" "" "SOURCES;DEPS;PROPERTIES" ${ARGN})
  add_executable(${name}_test ${arg_SOURCES})
  target_link_libraries(${name}_test PRIVATE llmc_test_support GTest::gmock_main ${arg_DEPS})
  set_target_properties(${name}_test PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-bin)
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
    PROPERTIES ${arg_PROPERTIES})
endfunction()

# llmc_embed(FILE NAME) writes the text of FILE as a string literal in NAME.inc, so that a program
# needs no file beside it.
function(llmc_embed file name)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${name}.inc
    CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
endfunction()

# Depends on every generated header, which the linter needs before anything is compiled.
add_custom_target(llmc_generated)
