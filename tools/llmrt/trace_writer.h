#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/atomic_file.h"

namespace llmc {

// Streams spans to a file in Chrome's trace format, which Perfetto opens. It appears on Commit.
class TraceWriter {
 public:
  // Tells a trace from other JSON files.
  static constexpr std::string_view kMark = R"("traceEvents")";

  // One that lies within another is shown under it.
  struct Span {
    std::string_view name;
    std::string_view detail;
    absl::Duration start;
    absl::Duration duration;
    uint64_t bytes;
  };

  static absl::StatusOr<TraceWriter> Create(const std::string& path, std::string_view title);

  absl::Status Append(const Span& span);
  absl::Status Commit();

 private:
  explicit TraceWriter(std::unique_ptr<AtomicFile> file) : file_(std::move(file)) {}
  absl::Status Flush();

  std::unique_ptr<AtomicFile> file_;
  uint64_t written_ = 0;
  std::string pending_;
};

}  // namespace llmc
