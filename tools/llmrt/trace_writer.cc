#include "tools/llmrt/trace_writer.h"

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "nlohmann/json.hpp"

namespace llmc {
namespace {

constexpr size_t kMostPendingBytes = 1 << 20;

std::string Quoted(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

absl::StatusOr<TraceWriter> TraceWriter::Create(const std::string& path, std::string_view title) {
  ASSIGN_OR_RETURN(std::unique_ptr<AtomicFile> file, AtomicFile::Create(path));
  TraceWriter writer(std::move(file));
  writer.pending_ = absl::StrFormat(
      R"({%s:[{"name":"process_name","ph":"M","pid":1,"args":{"name":%s}})", kMark, Quoted(title));
  return writer;
}

absl::Status TraceWriter::Append(const Span& span) {
  absl::StrAppendFormat(&pending_,
                        ",\n"
                        R"({"name":%s,"ph":"X","pid":1,"tid":1,"ts":%.3f,"dur":%.3f,)"
                        R"("args":{"detail":%s,"bytes":%d}})",
                        Quoted(span.name), absl::ToDoubleMicroseconds(span.start),
                        absl::ToDoubleMicroseconds(span.duration), Quoted(span.detail), span.bytes);
  return pending_.size() < kMostPendingBytes ? absl::OkStatus() : Flush();
}

absl::Status TraceWriter::Commit() {
  pending_ += "]}\n";
  RETURN_IF_ERROR(Flush());
  return file_->Commit();
}

absl::Status TraceWriter::Flush() {
  RETURN_IF_ERROR(file_->WriteAt(
      written_, {reinterpret_cast<const uint8_t*>(pending_.data()), pending_.size()}));
  written_ += pending_.size();
  pending_.clear();
  return absl::OkStatus();
}

}  // namespace llmc
