// What `llmrt run --profile` records: a trace of every launch, and totals for each kernel.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "runtime/engine.h"
#include "tools/llmrt/bandwidth.h"
#include "tools/llmrt/commands.h"
#include "tools/llmrt/trace_writer.h"
#include "tools/llmrt/traffic.h"
#include "tools/table.h"

namespace llmc {

class Profile {
 public:
  // Comes before the plan is loaded. Null if the command asks for no profile.
  static absl::StatusOr<std::unique_ptr<Profile>> Create(const RunCommand& command,
                                                         const Plan& plan);

  // Records the engine's steps. Those that start within the prompt are its prefill.
  void Watch(Engine& engine, int prompt_tokens);
  // Prints the tables on standard error, and makes the trace appear.
  absl::Status Finish();

 private:
  struct Total {
    int64_t launches = 0;
    absl::Duration time;
    uint64_t bytes = 0;

    void operator+=(const Total& other);
  };

  struct Phase {
    std::string name;
    int64_t steps = 0;
    std::vector<Total> totals;  // By launch.
  };

  Profile(const Plan& plan, std::string device_name, absl::StatusOr<Bandwidth> bandwidth,
          TraceWriter trace);

  absl::Status Record(Phase& phase, const Step& step, absl::Span<const LaunchTime> times);
  TableRow RowFor(std::string kernel, std::string region, const Total& total,
                  absl::Duration phase_time) const;
  void PrintTable(const Phase& phase) const;

  const Plan& plan_;
  const std::string device_name_;
  const absl::StatusOr<Bandwidth> bandwidth_;
  const Traffic traffic_;
  TraceWriter trace_;
  absl::Duration trace_end_;
  Phase prefill_;
  Phase decode_;
};

}  // namespace llmc
