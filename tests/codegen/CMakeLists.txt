add_subdirectory(kernel)
add_subdirectory(cuda)
add_subdirectory(spirv)
