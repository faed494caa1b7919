#include "tools/llmrt/npy_writer.h"

#include "absl/strings/str_format.h"
#include "base/status.h"

namespace llmc {
namespace {

// Room for any shape, so that the rows can be written before they are counted.
constexpr size_t kHeaderBytes = 128;

template <typename Values>
absl::Span<const uint8_t> BytesOf(const Values& values) {
  return {reinterpret_cast<const uint8_t*>(values.data()), values.size() * sizeof(values[0])};
}

}  // namespace

absl::StatusOr<NpyWriter> NpyWriter::Create(const std::string& path, int64_t columns) {
  ASSIGN_OR_RETURN(std::unique_ptr<AtomicFile> file, AtomicFile::Create(path));
  return NpyWriter(std::move(file), columns);
}

absl::Status NpyWriter::Append(absl::Span<const float> row) {
  return file_->WriteAt(kHeaderBytes + rows_++ * columns_ * sizeof(float), BytesOf(row));
}

absl::Status NpyWriter::Commit() {
  // The magic, version 1.0, and the length of the rest in 16 bits.
  std::string header = {'\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0, kHeaderBytes - 10, 0};
  absl::StrAppendFormat(&header, "{'descr': '<f4', 'fortran_order': False, 'shape': (%d, %d), }",
                        rows_, columns_);
  header.resize(kHeaderBytes, ' ');
  header.back() = '\n';
  RETURN_IF_ERROR(file_->WriteAt(0, BytesOf(header)));
  return file_->Commit();
}

}  // namespace llmc
