add_subdirectory(llmc)
add_subdirectory(llmrt)
add_subdirectory(bench)
