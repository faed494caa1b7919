// Matrices whose cells lie in known threads: see Op::kMultiplyFragments.
#pragma once

#include <memory>

#include "codegen/kernel/tiles.h"

namespace llmc::simt {

// A product of 16 rows by 8 columns, over 32 of depth. Lane 4g + t gives an octet of rows g and g +
// 8 of the left factor, and the matching octet of column g of the right one. Its sums are those of
// columns 2t and 2t + 1, in row g and then in row g + 8.
Floats MultiplyOctets(absl::Span<const Int> top, absl::Span<const Int> bottom,
                      absl::Span<const Int> right, const Floats& sums, bool bf16 = false);

std::unique_ptr<Tiles> MakeFragmentTiles();

}  // namespace llmc::simt
