llmc_embed(sm_90.json sm_90_tuning)

llmc_library(tuner
  SOURCES device_trials.cc search.cc tuning_file.cc watched_values.cc
  DEPS llmc_plan_checker nlohmann_json::nlohmann_json)
