// The values that a compilation gives to kernels' knobs, in the place of their defaults.
#pragma once

#include <map>
#include <optional>
#include <string>

namespace llmc {

// A Choice in plan.fbs describes a knob. A value that a task's knob cannot have is ignored there.
struct Tuning {
  // Stands for every task that has no value of its own.
  static constexpr char kEveryTask[] = "*";

  std::optional<int> Find(const std::string& task, const std::string& knob) const {
    for (const std::string& name : {task, std::string(kEveryTask)}) {
      const auto knobs = values.find(name);
      if (knobs != values.end() && knobs->second.contains(knob)) return knobs->second.at(knob);
    }
    return std::nullopt;
  }

  std::map<std::string, std::map<std::string, int>> values;  // By task, then by knob.
};

}  // namespace llmc
