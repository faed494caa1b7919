#pragma once

#include <concepts>

namespace llmc {

template <std::integral T>
constexpr T CeilDiv(T value, std::integral auto divisor) {
  return static_cast<T>((value + divisor - 1) / divisor);
}

template <std::integral T>
constexpr T RoundUp(T value, std::integral auto multiple) {
  return static_cast<T>(CeilDiv(value, multiple) * multiple);
}

}  // namespace llmc
