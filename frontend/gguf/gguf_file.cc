#include "frontend/gguf/gguf_file.h"

#include <algorithm>
#include <array>
#include <bit>
#include <iterator>
#include <utility>

#include "absl/strings/str_format.h"
#include "base/arithmetic.h"
#include "base/status.h"
#include "frontend/model_file.h"

namespace llmc {
namespace {

// Far above any real model, and low enough that a damaged count cannot exhaust memory.
constexpr uint64_t kMaxRecords = 1 << 20;
constexpr uint64_t kMaxListItems = 1 << 23;  // In all of a file's lists together.
constexpr uint32_t kMaxRank = 4;

enum class ValueType : uint32_t {
  kU8,
  kI8,
  kU16,
  kI16,
  kU32,
  kI32,
  kF32,
  kBool,
  kString,
  kArray,
  kU64,
  kI64,
  kF64,
};

std::string TensorTypeName(uint32_t id) {
  // By id, ten to a line. The gaps are retired ids.
  // clang-format off
  static constexpr auto kNames = std::to_array<std::string_view>({
      "F32", "F16", "Q4_0", "Q4_1", "", "", "Q5_0", "Q5_1", "Q8_0", "Q8_1",
      "Q2_K", "Q3_K", "Q4_K", "Q5_K", "Q6_K", "Q8_K", "IQ2_XXS", "IQ2_XS", "IQ3_XXS", "IQ1_S",
      "IQ4_NL", "IQ3_S", "IQ2_S", "IQ4_XS", "I8", "I16", "I32", "I64", "F64", "IQ1_M",
      "BF16", "", "", "", "TQ1_0", "TQ2_0", "", "", "", "MXFP4",
      "NVFP4", "Q1_0", "Q2_0"});
  // clang-format on
  if (id < kNames.size() && !kNames[id].empty()) return std::string(kNames[id]);
  return absl::StrCat("numbered ", id);
}

// Parses one file. The first error sticks, and every read after it yields zero.
class Parser {
 public:
  Parser(const std::string& path, std::shared_ptr<const MappedFile> file)
      : path_(path), file_(std::move(file)), unread_(file_->text()) {}

  absl::StatusOr<GgufFile> Parse() && {
    RETURN_IF_ERROR(ReadSignature());
    const uint64_t tensor_count = ReadCount("tensors", kMaxRecords);
    const uint64_t key_count = ReadCount("metadata keys", kMaxRecords);
    GgufFile gguf{Metadata(path_)};
    for (uint64_t i = 0; i < key_count && status_.ok(); ++i) {
      const std::string key = ReadString();
      if (!gguf.metadata.Add(key, ReadValue())) Fail("the key ", key, " appears twice");
    }
    std::vector<uint64_t> offsets;
    for (uint64_t i = 0; i < tensor_count && status_.ok(); ++i) {
      gguf.tensors.push_back(ReadTensorRecord());
      offsets.push_back(Read<uint64_t>());
    }
    RETURN_IF_ERROR(status_);
    RETURN_IF_ERROR(LocateData(offsets, gguf));
    return gguf;
  }

 private:
  template <typename... Pieces>
  void Fail(const Pieces&... pieces) {
    status_.Update(Invalid(path_, " is damaged: ", pieces...));
  }

  std::string_view Take(uint64_t size) {
    if (size > unread_.size()) status_.Update(CutOffError(path_));
    if (!status_.ok()) return {};
    const std::string_view taken = unread_.substr(0, size);
    unread_.remove_prefix(size);
    return taken;
  }

  template <typename T>
  T Read() {
    T value{};
    Take(sizeof(T)).copy(reinterpret_cast<char*>(&value), sizeof(T));
    return value;
  }

  std::string ReadString() { return std::string(Take(Read<uint64_t>())); }

  uint64_t ReadCount(std::string_view what, uint64_t limit) {
    const auto count = Read<uint64_t>();
    if (count > limit) Fail("it announces ", count, " ", what, ", and the limit is ", limit);
    return status_.ok() ? count : 0;
  }

  absl::Status ReadSignature() {
    if (!unread_.starts_with("GGUF")) {
      return Invalid(path_, " is not a GGUF file; give one, or a Hugging Face folder");
    }
    Take(4);
    const auto version = Read<uint32_t>();
    RETURN_IF_ERROR(status_);
    if (version == 2 || version == 3) return absl::OkStatus();
    if (version == 2 << 24 || version == 3 << 24) {
      return Unsupported(path_, " is big-endian; convert it with 'gguf-convert-endian'");
    }
    return Unsupported(path_, " is GGUF version ", version, "; versions 2 and 3 are supported");
  }

  Metadata::Scalar ReadScalar(ValueType type) {
    switch (type) {
      case ValueType::kU8:
        return int64_t{Read<uint8_t>()};
      case ValueType::kI8:
        return int64_t{Read<int8_t>()};
      case ValueType::kU16:
        return int64_t{Read<uint16_t>()};
      case ValueType::kI16:
        return int64_t{Read<int16_t>()};
      case ValueType::kU32:
        return int64_t{Read<uint32_t>()};
      case ValueType::kI32:
        return int64_t{Read<int32_t>()};
      case ValueType::kU64:
      case ValueType::kI64:
        return Read<int64_t>();
      case ValueType::kF32:
        return double{Read<float>()};
      case ValueType::kF64:
        return Read<double>();
      case ValueType::kBool:
        return Read<uint8_t>() != 0;
      case ValueType::kString:
        return ReadString();
      default:
        Fail("its metadata has a value of the unexpected type ", static_cast<uint32_t>(type));
        return {};
    }
  }

  Metadata::Value ReadValue() {
    const auto type = Read<ValueType>();
    if (type != ValueType::kArray) return ReadScalar(type);
    const auto item_type = Read<ValueType>();
    const uint64_t count = ReadCount("list items", list_items_left_);
    list_items_left_ -= count;
    Metadata::List list;
    for (uint64_t i = 0; i < count && status_.ok(); ++i) list.push_back(ReadScalar(item_type));
    return list;
  }

  StoredTensor ReadTensorRecord() {
    StoredTensor tensor{.name = ReadString(), .path = path_, .file = file_};
    const auto rank = Read<uint32_t>();
    if (rank > kMaxRank) Fail("the tensor ", tensor.name, " has ", rank, " dimensions");
    for (uint32_t i = 0; i < rank && status_.ok(); ++i) tensor.shape.push_back(Read<int64_t>());
    std::ranges::reverse(tensor.shape);
    tensor.type = TensorTypeName(Read<uint32_t>());
    return tensor;
  }

  // Offsets count from the first aligned position after the header.
  absl::Status LocateData(const std::vector<uint64_t>& offsets, GgufFile& gguf) const {
    ASSIGN_OR_RETURN(const int64_t alignment, gguf.metadata.Get<int64_t>("general.alignment", 32));
    if (alignment <= 0 || !std::has_single_bit(static_cast<uint64_t>(alignment))) {
      return Invalid(path_, " is damaged: general.alignment is not a power of two");
    }
    const absl::Span<const uint8_t> bytes = file_->bytes();
    const size_t start = RoundUp(bytes.size() - unread_.size(), alignment);
    for (size_t i = 0; i < offsets.size(); ++i) {
      if (start > bytes.size() || offsets[i] > bytes.size() - start) return CutOffError(path_);
      gguf.tensors[i].data = bytes.subspan(start + offsets[i]);
    }
    return absl::OkStatus();
  }

  std::string path_;
  std::shared_ptr<const MappedFile> file_;
  std::string_view unread_;
  uint64_t list_items_left_ = kMaxListItems;
  absl::Status status_;
};

absl::StatusOr<GgufFile> ReadOneFile(const std::string& path) {
  ASSIGN_OR_RETURN(std::shared_ptr<const MappedFile> file, OpenModelFile(path));
  return Parser(path, std::move(file)).Parse();
}

std::string ShardSuffix(int64_t index, int64_t count) {
  return absl::StrFormat("-%05u-of-%05d.gguf", static_cast<uint64_t>(index) + 1, count);
}

absl::StatusOr<GgufFile> ReadShard(std::string_view stem, int64_t index, int64_t count) {
  const std::string path = absl::StrCat(stem, ShardSuffix(index, count));
  if (!Exists(path)) {
    return Invalid("part ", index + 1, " of ", count, " of the model is missing: ", path);
  }
  ASSIGN_OR_RETURN(GgufFile shard, ReadOneFile(path));
  ASSIGN_OR_RETURN(const int64_t stored_index, shard.metadata.Get<int64_t>("split.no"));
  if (stored_index != index) return Invalid(path, " is not the part that its name says");
  return shard;
}

}  // namespace

absl::StatusOr<GgufFile> ReadGguf(const std::string& path) {
  ASSIGN_OR_RETURN(GgufFile given, ReadOneFile(path));
  ASSIGN_OR_RETURN(const int64_t count, given.metadata.Get<int64_t>("split.count", 1));
  if (count <= 1) return given;

  ASSIGN_OR_RETURN(const int64_t given_index, given.metadata.Get<int64_t>("split.no"));
  const std::string suffix = ShardSuffix(given_index, count);
  if (!path.ends_with(suffix)) {
    return Invalid(path, " is one of ", count,
                   " parts, which are found by name: ", "its own must end in ", suffix);
  }
  const std::string stem = path.substr(0, path.size() - suffix.size());
  ASSIGN_OR_RETURN(GgufFile whole, ReadShard(stem, 0, count));
  for (int64_t index = 1; index < count; ++index) {
    ASSIGN_OR_RETURN(GgufFile shard, ReadShard(stem, index, count));
    std::ranges::move(shard.tensors, std::back_inserter(whole.tensors));
  }
  return whole;
}

}  // namespace llmc
