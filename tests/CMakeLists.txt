find_package(GTest REQUIRED)
include(GoogleTest)

# Tests spend their time in the code under test, so they are built for a quick compile.
set(CMAKE_CXX_FLAGS_RELEASE "-O0 -DNDEBUG")

add_subdirectory(support)
add_subdirectory(base)
add_subdirectory(weights)
add_subdirectory(ir)
add_subdirectory(frontend)
add_subdirectory(passes)
add_subdirectory(codegen)
add_subdirectory(compiler)
add_subdirectory(runtime)
add_subdirectory(conformance)
add_subdirectory(tools)
