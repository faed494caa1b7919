#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "schema/tokenizer_generated.h"

namespace llmc {

// Appends the WordPiece tokens of a word of valid UTF-8. Whitespace has none.
void EncodeWordPieces(const schema::TokenizerT& data, std::string_view word,
                      std::vector<int32_t>& tokens);

}  // namespace llmc
