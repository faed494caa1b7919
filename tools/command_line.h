// The command line of both programs. CLI11 is slow to compile, so only a program's main.cc includes
// this; its commands are plain functions over option structs.
#pragma once

#include <csignal>
#include <cstdio>
#include <functional>
#include <new>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "CLI/CLI.hpp"
#include "absl/status/status.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tools/prompt.h"
#include "tools/usage_error.h"

namespace llmc {

class CommandLine {
 public:
  CommandLine(const std::string& program, const std::string& description)
      : app_(description, program) {
    app_.set_version_flag("--version", absl::StrCat(program, " ", LLMC_VERSION));
    app_.require_subcommand(0, 1);
    app_.option_defaults()->take_last();  // So that an alias or a script can be overridden.
  }

  // Adds a command: a struct of options with a Run method. The caller binds the options to what is
  // returned.
  template <typename Command>
  CLI::App& Add(const std::string& name, const std::string& description, Command& command) {
    return *app_.add_subcommand(name, description)->callback([this, &command] {
      chosen_ = [&command] { return command.Run(); };
    });
  }

  // Runs the command that the arguments name, and returns the exit status.
  int Run(int argc, char** argv) {
    // A file size limit then fails the write, with a message, instead of killing the process.
    std::signal(SIGXFSZ, SIG_IGN);
    try {
      app_.parse(LiteralArguments(argc, argv));
      if (!chosen_) return WrongUsage("a command is required");
      const absl::Status status = chosen_();
      if (IsUsageError(status)) return WrongUsage(status.message());
      return status.ok() ? 0 : Fail(status.message(), kFailure);
    } catch (const CLI::Success& request) {  // For the help or the version.
      return app_.exit(request);
    } catch (const CLI::ParseError& error) {
      return WrongUsage(error.what());
    } catch (const std::bad_alloc&) {
      return Fail("out of memory", kFailure);
    } catch (const std::system_error& error) {
      return Fail(absl::StrCat("cannot start a thread: ", error.what()), kFailure);
    }
  }

 private:
  static constexpr int kFailure = 1;
  static constexpr int kWrongUsage = 2;

  // The arguments in reverse, as CLI11 takes them. It gives meaning to a value in brackets, unless
  // every character is doubled.
  static std::vector<std::string> LiteralArguments(int argc, char** argv) {
    std::vector<std::string> arguments;
    for (int index = argc - 1; index > 0; --index) {
      const std::string_view given = argv[index];
      const size_t copies = given.starts_with('[') && given.ends_with(']') ? 2 : 1;
      std::string& argument = arguments.emplace_back();
      for (const char letter : given) argument.append(copies, letter);
    }
    return arguments;
  }

  int Fail(std::string_view message, int exit_status) const {
    absl::FPrintF(stderr, "%s: error: %s\n", app_.get_name(), message);
    return exit_status;
  }

  int WrongUsage(std::string_view message) const {
    std::string command = app_.get_name();
    for (const CLI::App* given : app_.get_subcommands()) command += " " + given->get_name();
    return Fail(absl::StrCat(message, "; see `", command, " --help`"), kWrongUsage);
  }

  CLI::App app_;
  std::function<absl::Status()> chosen_;
};

// Adds the path that a command works on, which may also follow -m, as llama.cpp has it.
inline void AddInput(CLI::App& command, const std::string& name, std::string& path,
                     const std::string& description) {
  CLI::Option* positional = command.add_option(name, path, description)->type_name("");
  CLI::Option* named = command.add_option("-m,--model", path, "Another way to give " + name);
  named->type_name(name)->excludes(positional);
  command.parse_complete_callback([=] {
    if (positional->empty() && named->empty()) throw CLI::RequiredError(name);
  });
}

// Adds an option whose value lies in a range. Unlike CLI11's own check, this one refuses NaN.
template <typename Number>
CLI::Option* AddNumber(CLI::App& command, const std::string& names, Number& number, double lowest,
                       double highest, const std::string& description) {
  return command.add_option(names, number, description)->check([=](const std::string& text) {
    double value = 0;
    if (absl::SimpleAtod(text, &value) && value >= lowest && value <= highest) return std::string();
    return absl::StrFormat("%s is not a number from %.9g to %.9g", text, lowest, highest);
  });
}

inline void AddDeviceOption(CLI::App& command, int& device) {
  AddNumber(command, "--device,--main-gpu", device, 0, 1024,
            "Which of the target's devices, as `llmrt devices` numbers them");
}

// Adds --device and -t.
inline void AddDeviceOptions(CLI::App& command, int& device, int& threads) {
  AddDeviceOption(command, device);
  AddNumber(command, "-t,--threads", threads, -1, 1024, "CPU threads; by default one for each core")
      ->transform([](const std::string& text) { return text == "-1" ? "0" : text; });
}

// Adds an option whose value may be empty, which CLI11 would take for no value at all.
inline CLI::Option* AddString(CLI::App& command, const std::string& names,
                              std::optional<std::string>& value, const std::string& description) {
  return command.add_option_function<std::string>(
      names, [&value](const std::string& given) { value = given; }, description);
}

// Adds -p and -f, which exclude each other.
inline void AddPromptOptions(CLI::App& command, PromptSource& source) {
  CLI::Option* text = AddString(command, "-p,--prompt", source.text, "The text");
  AddString(command, "-f,--file", source.file, "A file of text; with neither, standard input")
      ->type_name("FILE")
      ->excludes(text);
}

}  // namespace llmc
