#pragma once

#include <cstdint>

namespace llmc::cpu {

// A view of equally spaced rows. With a stride of 0 they are all the same.
template <class T>
struct Rows {
  T* operator[](int64_t row) const { return data + row * stride; }

  T* data;
  int64_t stride;
};

}  // namespace llmc::cpu
