llmc_library(kernel
  SOURCES
    block_copy.cc builder.cc control.cc cooperative_tiles.cc dependency_wait.cc fragments.cc team.cc
    tiles.cc values.cc)
