// What the SPIR-V writer and the Vulkan runtime agree on.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

#include "runtime/plan/plan.h"

namespace llmc::vulkan {

// The widths that kernels are written for, from the most preferred.
inline constexpr std::array<int, 4> kSubgroupWidths = {32, 64, 16, 8};
// The Binary variant of a kernel that is the same for all of them.
inline constexpr int kAnyWidth = 0;

// The cooperative matrices that kernels are written for: square, of f16 with f32 sums.
struct MatrixKind {
  Condition condition;
  int subgroup_width;
  int side;
  int shared_bytes;  // What such devices give a block.
  bool emulated;
};

inline constexpr std::array<MatrixKind, 2> kMatrixKinds = {{
    {Condition::kMatrices16, 32, 16, 48 << 10, false},  // NVIDIA, and AMD from RDNA 3.
    {Condition::kMatrices8, 8, 8, 32 << 10, true},      // Lavapipe.
}};

// What Plan::required_features may name.
inline constexpr std::string_view kDeviceAddresses = "bufferDeviceAddress";
inline constexpr std::string_view kInt64 = "shaderInt64";
inline constexpr std::string_view kIntegerDot = "shaderIntegerDotProduct";
inline constexpr std::string_view kInfinities = "shaderSignedZeroInfNanPreserveFloat32";
inline constexpr std::string_view kShuffle = "subgroupShuffle";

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
