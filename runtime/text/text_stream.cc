#include "runtime/text/text_stream.h"

#include <algorithm>
#include <utility>

#include "runtime/text/utf8.h"

namespace llmc {

TextStream::TextStream(absl::Span<const std::string> stops) {
  for (const std::string& stop : stops) {
    if (!stop.empty()) stops_.push_back(ToValidUtf8(stop));
  }
}

std::string TextStream::Add(std::string_view bytes) {
  held_bytes_ += bytes;
  held_bytes_.erase(0, AppendValidUtf8(held_bytes_, held_text_));
  return Release(/*is_last=*/false);
}

std::string TextStream::Finish() {
  held_text_ += ToValidUtf8(std::exchange(held_bytes_, ""));
  return Release(/*is_last=*/true);
}

std::string TextStream::Release(bool is_last) {
  if (stopped_) return "";
  const std::string_view text = held_text_;
  size_t length = text.size();
  for (const std::string& stop : stops_) length = std::min(length, text.find(stop));
  stopped_ = length < text.size();
  if (!stopped_ && !is_last) {
    length = 0;
    while (length < text.size() && !StartsAStop(text.substr(length))) ++length;
  }
  std::string piece = held_text_.substr(0, length);
  held_text_.erase(0, length);
  return piece;
}

bool TextStream::StartsAStop(std::string_view text) const {
  return std::ranges::any_of(stops_,
                             [text](const std::string& stop) { return stop.starts_with(text); });
}

}  // namespace llmc
