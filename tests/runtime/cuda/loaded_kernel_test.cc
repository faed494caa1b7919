#include "runtime/cuda/loaded_kernel.h"

#include "tests/support/status.h"

namespace llmc {
namespace {

TEST(ChooseBinaryTest, PrefersTheNewestCubinOfTheSameGenerationAndThenPtx) {
  const Kernel kernel{.binaries = {{.kind = BinaryKind::kPtx, .variant = 80},
                                   {.kind = BinaryKind::kCubin, .variant = 80},
                                   {.kind = BinaryKind::kCubin, .variant = 89},
                                   {.kind = BinaryKind::kCubin, .variant = 90}}};
  const auto chosen = [&](int architecture) {
    return ChooseBinary(kernel, architecture).value() - kernel.binaries.data();
  };
  EXPECT_EQ(chosen(80), 1);
  EXPECT_EQ(chosen(86), 1);
  EXPECT_EQ(chosen(89), 2);
  EXPECT_EQ(chosen(90), 3);
  EXPECT_EQ(chosen(120), 0);
}

}  // namespace
}  // namespace llmc
