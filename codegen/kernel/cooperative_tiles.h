// Tiles made of cooperative matrices.
#pragma once

#include <memory>

#include "codegen/kernel/tiles.h"

namespace llmc::simt {

std::unique_ptr<Tiles> MakeCooperativeTiles(int side);
int CooperativeSharedBytes(int side);

}  // namespace llmc::simt
