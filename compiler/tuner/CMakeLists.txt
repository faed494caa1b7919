# What was found on an H100 becomes a string literal, so that llmc needs no file beside it.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS sm_90.json)
file(READ sm_90.json tuning)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/sm_90_tuning.inc
  CONTENT "R\"tuning(@tuning@)tuning\"\n" @ONLY)

llmc_library(tuner
  SOURCES device_trials.cc search.cc tuning_file.cc watched_values.cc
  DEPS llmc_plan_checker nlohmann_json::nlohmann_json)
