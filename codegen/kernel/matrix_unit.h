#pragma once

namespace llmc::simt {

// What a device multiplies matrices with.
struct MatrixUnit {
  int subgroup_width = 0;
  int side = 0;            // 8 or 16.
  bool fragments = false;  // Or else cooperative matrices.
  int shared_bytes = 0;    // What one block may use on such a device.
  bool emulated = false;   // Slower than doing without, so kernels use it only if a tuning asks.
};

}  // namespace llmc::simt
