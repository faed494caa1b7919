// Assertions on Status and StatusOr.
#pragma once

#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

#define ASSERT_OK(expression) ASSERT_EQ(::llmc::StatusOf(expression), absl::OkStatus())
#define EXPECT_OK(expression) EXPECT_EQ(::llmc::StatusOf(expression), absl::OkStatus())

// NOLINTBEGIN(bugprone-macro-parentheses): the target may be a declaration.
#define ASSERT_OK_AND_ASSIGN(target, expression) \
  ASSERT_OK_AND_ASSIGN_THROUGH(GTEST_CONCAT_TOKEN_(result_, __LINE__), target, expression)
#define ASSERT_OK_AND_ASSIGN_THROUGH(result, target, expression) \
  auto result = (expression);                                    \
  ASSERT_OK(result);                                             \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

namespace llmc {

inline absl::Status StatusOf(const absl::Status& status) { return status; }

template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

// Matches an error whose message holds `text`.
inline auto FailsWith(const std::string& text) {
  return ::testing::ResultOf(
      "the error message",
      [](const auto& result) { return std::string(StatusOf(result).message()); },
      ::testing::HasSubstr(text));
}

}  // namespace llmc
