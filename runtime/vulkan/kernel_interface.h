// What the SPIR-V writer and the Vulkan runtime agree on.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <vector>

namespace llmc::vulkan {

// The widths that kernels are written for, from the most preferred.
inline constexpr std::array<int, 4> kSubgroupWidths = {32, 64, 16, 8};

inline constexpr int kPushedArguments = 15;

// A kernel's arguments are device addresses. The 128 bytes of push constants that every device has
// hold those of nearly every launch; the rest cost one more load.
struct PushConstants {
  uint64_t arguments[kPushedArguments];
  uint64_t further_arguments;  // The address of an array of them.
};
static_assert(sizeof(PushConstants) == 128);

// A plan stores a module as bytes.
inline std::vector<uint32_t> WordsOf(const std::vector<uint8_t>& code) {
  std::vector<uint32_t> words(code.size() / sizeof(uint32_t));
  std::memcpy(words.data(), code.data(), words.size() * sizeof(uint32_t));
  return words;
}

}  // namespace llmc::vulkan
