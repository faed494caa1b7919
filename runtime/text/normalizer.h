#pragma once

#include <string>
#include <string_view>

#include "schema/tokenizer_generated.h"

namespace llmc {

// Rewrites valid UTF-8 as the tokenizer does before it looks for words.
std::string Normalize(const schema::TokenizerT& tokenizer, std::string_view text);

}  // namespace llmc
