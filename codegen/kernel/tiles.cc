#include "codegen/kernel/tiles.h"

#include "codegen/kernel/cooperative_tiles.h"
#include "codegen/kernel/fragments.h"

namespace llmc::simt {

std::unique_ptr<Tiles> Tiles::For(const MatrixUnit& unit) {
  return unit.fragments ? MakeFragmentTiles() : MakeCooperativeTiles(unit.side);
}

int Tiles::SharedBytes(const MatrixUnit& unit) {
  return unit.fragments ? 0 : CooperativeSharedBytes(unit.side);
}

// The banks hold eight octets side by side, and serve eight threads at once. Those take one octet
// of eight lines, except that fragments along the depth take four octets of two.
int Tiles::Pitch(const MatrixUnit& unit, int octets, bool across_depth) {
  if (!unit.fragments || across_depth) return octets | 1;
  return (octets + 3) / 8 * 8 + 4;
}

}  // namespace llmc::simt
