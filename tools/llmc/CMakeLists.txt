llmc_program(llmc
  SOURCES compile_command.cc dot.cc dump_command.cc input.cc main.cc reports.cc tokenize_command.cc
    tune_command.cc verify_command.cc
  DEPS llmc_command_line llmc_frontend llmc_plan_checker llmc_tuner llmc_vulkan_backend llmc_text
    nlohmann_json::nlohmann_json)
