#include <algorithm>
#include <string_view>

#include "frontend/tokenizer/import.h"
#include "runtime/text/vocabulary.h"

namespace llmc {
namespace {

// Many models end a turn with a token that their files do not list as an end.
constexpr std::string_view kEndSpellings[] = {
    "<|eot_id|>",      "<|eom_id|>",    "<|im_end|>", "<|end|>", "<|endoftext|>",
    "<|end_of_text|>", "<end_of_turn>", "<eos>",      "<turn|>", "<|tool_response>",
};

}  // namespace

std::vector<int32_t> EndTokensOf(const schema::TokenizerT& tokenizer) {
  const Vocabulary vocabulary(tokenizer);
  std::vector<int32_t> tokens;
  for (int32_t token = 0; token < vocabulary.size(); ++token) {
    if (token == tokenizer.eos_token ||
        std::ranges::count(kEndSpellings, vocabulary.Text(token)) > 0) {
      tokens.push_back(token);
    }
  }
  return tokens;
}

}  // namespace llmc
