#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/types/span.h"

namespace llmc {

// Turns the bytes of tokens, as they come, into pieces of text that are safe to show. Each piece is
// valid UTF-8, and together they are the text up to the first stop string.
class TextStream {
 public:
  explicit TextStream(absl::Span<const std::string> stops = {});

  // Returns the next piece. It holds back what may be the start of a character or a stop string.
  std::string Add(std::string_view bytes);
  // Returns all that was held back, when there will be no more bytes.
  std::string Finish();

  // Whether a stop string has appeared. After that, every piece is empty.
  bool stopped() const { return stopped_; }

 private:
  std::string Release(bool is_last);
  bool StartsAStop(std::string_view text) const;

  std::vector<std::string> stops_;
  std::string held_bytes_;
  std::string held_text_;
  bool stopped_ = false;
};

}  // namespace llmc
