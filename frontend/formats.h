// The ways in which files store weights.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "weights/form.h"
#include "weights/tensor.h"

namespace llmc {

struct Format {
  std::string_view name;  // As GGUF and safetensors both spell it.
  WeightForm form;
  int block_bytes;
  void (*unpack_row)(const Format& format, const uint8_t* row, UnpackedRow& out);

  int block_size() const { return form.coded() ? form.block_size : 1; }
};

// Null if the format is not supported.
const Format* FindFormat(std::string_view name);

// What users call a form: the name of the format that has it.
std::string FormatNameOf(const WeightForm& form);

// The supported formats, for messages.
std::string FormatNames();

}  // namespace llmc
