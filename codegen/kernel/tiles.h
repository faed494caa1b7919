// Matrix products on tensor cores, written once for fragments and for cooperative matrices.
//
// A subgroup multiplies tiles of rows() by 32 f16 values with tiles of 32 by 32, into f32 sums of
// rows() by 32. Outside the product, each thread owns a quarter of a few rows of a tile: eight of
// the 32 columns. Fragments are already in those hands. Cooperative matrices pass through shared
// memory.
#pragma once

#include <memory>
#include <vector>

#include "codegen/kernel/control.h"
#include "codegen/kernel/matrix_unit.h"
#include "codegen/kernel/memory.h"
#include "codegen/kernel/team.h"

namespace llmc::simt {

inline constexpr int kTileColumns = 32;
inline constexpr int kTileQuarters = 4;

class Tiles {
 public:
  // The parts of a factor, and of sums, in an order that only the implementation knows.
  using Factor = std::vector<ValueId>;
  using Sums = std::vector<int>;

  // Lines of octets of f16 in a shared array.
  struct Lines {
    const Shared<Int>& array;
    Int first;  // The element at which the tile's first line starts.
    int pitch;  // From Pitch.
  };

  static std::unique_ptr<Tiles> For(const MatrixUnit& unit);
  // The shared memory that each subgroup needs.
  static int SharedBytes(const MatrixUnit& unit);
  // The distance between lines of that many octets that spreads a load over all banks.
  static int Pitch(const MatrixUnit& unit, int octets, bool across_depth);

  virtual ~Tiles() = default;

  int rows() const { return rows_; }
  int own_rows() const { return rows_ / RowsAtOnce(); }
  static Int OwnRow(int i) { return Team::Subgroup().lane() / kTileQuarters + i * RowsAtOnce(); }
  static Int OwnQuarter() { return Thread() % kTileQuarters; }
  // The column of cell i of the eight. Cells 2j and 2j + 1 are neighbours.
  virtual Int OwnColumn(int i) const = 0;

  // From four words for each own row.
  virtual Factor Left(const std::vector<Ints>& octets) const = 0;
  // From 32 lines that run along the depth, one for each column of the product. Their octet q meets
  // what quarter q gave to Left.
  virtual Factor RightAlongDepth(const Lines& lines) const = 0;
  // From 32 lines that each have four octets of the product's columns. Line OwnColumn(i) meets the
  // value i that this thread gave to Left.
  virtual Factor RightAcrossDepth(const Lines& lines) const = 0;

  virtual Sums Zeros() const = 0;
  virtual void MultiplyAdd(const Factor& left, const Factor& right, const Sums& sums) const = 0;
  // Multiplies each own row of all the tiles by its factor, which its four owners agree on.
  virtual void ScaleRows(const Floats& factors, const std::vector<Sums>& tiles) const = 0;
  // The eight cells of each own row.
  virtual std::vector<Floats> Cells(const Sums& sums) const = 0;

 protected:
  explicit Tiles(int rows) : rows_(rows) {}

 private:
  static int RowsAtOnce() { return Team::Subgroup().size() / kTileQuarters; }

  int rows_;
};

}  // namespace llmc::simt
