// The microkernels of expressions and norms.
//
// They read whole vectors, so whatever they read must be followed by kTilePadding readable floats,
// and a result's rows must have room to be rounded up to that.
#pragma once

#include <cstdint>

#include "runtime/cpu/kernels/rows.h"

namespace llmc::cpu {

inline constexpr int kTilePadding = 16;

// A rectangle of a task's (row, column) space.
struct Tile {
  int first_row;
  int rows;
  int64_t first_column;
  int columns;
};

// Values for a tile, starting at its corner.
using TileInput = Rows<const float>;
using TileOutput = Rows<float>;

// Where a tile's rows go in a paged cache. The order inside a page is in attention.h.
struct CacheSlots {
  uint16_t* cache;
  int64_t width;
  int head_size;
  const int32_t* slots;  // For the tile's rows.
};

struct ElementwiseKernels {
  void (*add)(const Tile& tile, TileInput a, TileInput b, TileOutput out);
  void (*multiply)(const Tile& tile, TileInput a, TileInput b, TileOutput out);
  void (*silu)(const Tile& tile, TileInput a, TileOutput out);
  void (*gelu_tanh)(const Tile& tile, TileInput a, TileOutput out);
  // `rotations` has one head's worth for each row.
  void (*rope)(const Tile& tile, TileInput a, TileInput rotations, TileOutput out);
  // Writes the tile's columns and nothing past them.
  void (*copy)(const Tile& tile, TileInput a, TileOutput out);
  void (*store_keys)(const Tile& tile, TileInput a, const CacheSlots& out);
  void (*store_values)(const Tile& tile, TileInput a, const CacheSlots& out);

  // These work in place on a row. The norms' rows are padded with zeros, which they keep.
  void (*rms_norm)(float* row, int width, float epsilon, const float* gain);
  void (*layer_norm)(float* row, int width, float epsilon, const float* gain, const float* bias);
  // `width` is a multiple of kTilePadding.
  void (*softmax)(float* row, int width);
};

const ElementwiseKernels& GetElementwiseKernels();

}  // namespace llmc::cpu
