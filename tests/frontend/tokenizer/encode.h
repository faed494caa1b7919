#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "runtime/text/tokenizer.h"

namespace llmc {

using Ids = std::vector<int32_t>;

inline Ids Encode(const schema::TokenizerT& data, std::string_view text,
                  const EncodeOptions& options = {}) {
  return Tokenizer::Create(data).value()->Encode(text, options).value();
}

}  // namespace llmc
