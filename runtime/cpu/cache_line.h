#pragma once

namespace llmc::cpu {

inline constexpr int kCacheLine = 64;

// Keeps one thread's data from another's. It is two lines, because processors fetch them in pairs.
inline constexpr int kIsolated = 2 * kCacheLine;

}  // namespace llmc::cpu
