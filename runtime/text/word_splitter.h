#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"

struct pcre2_real_code_8;

namespace llmc {

// Splits text with regular expressions. Each in turn cuts at both ends of its matches.
class WordSplitter {
 public:
  static absl::StatusOr<WordSplitter> Create(absl::Span<const std::string> patterns);

  // Visits the words of valid UTF-8 in order. None is empty.
  absl::Status Split(std::string_view text, absl::FunctionRef<void(std::string_view)> visit) const;

 private:
  class Search;

  std::vector<std::shared_ptr<pcre2_real_code_8>> patterns_;
};

}  // namespace llmc
