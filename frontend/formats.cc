#include "frontend/formats.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "absl/strings/str_join.h"

namespace llmc {
namespace {

// Where one block's fields go in an UnpackedRow.
struct Block {
  int8_t* codes;
  int8_t* group_scales;
  int8_t* group_mins;
  uint16_t* scale;
  uint16_t* min;
};

constexpr uint16_t kF16Sign = 0x8000;

uint16_t LoadF16(const uint8_t* bytes) { return bytes[0] | bytes[1] << 8; }

// The low nibbles of kBytes bytes are the first codes, and the high nibbles follow.
template <int kBytes>
void SplitNibbles(const uint8_t* __restrict bytes, int8_t* __restrict codes) {
  for (int i = 0; i < kBytes; ++i) {
    codes[i] = bytes[i] & 15;
    codes[kBytes + i] = bytes[i] >> 4;
  }
}

// Bit i of four bytes is the fifth bit of code i.
void AddFifthBits(const uint8_t* bytes, int8_t* codes) {
  static constexpr std::array<uint64_t, 256> kSpread = [] {
    std::array<uint64_t, 256> spread{};
    for (uint64_t byte = 0; byte < 256; ++byte) {
      for (int bit = 0; bit < 8; ++bit) spread[byte] |= (byte >> bit & 1) << (8 * bit + 4);
    }
    return spread;
  }();
  for (int i = 0; i < 4; ++i) {
    uint64_t eight_codes;
    std::memcpy(&eight_codes, codes + 8 * i, 8);
    eight_codes |= kSpread[bytes[i]];
    std::memcpy(codes + 8 * i, &eight_codes, 8);
  }
}

// Byte i of 32 holds the top kBits bits of codes i, 32 + i, 64 + i and so on, lowest first.
template <int kBits>
void AddStridedHighBits(const uint8_t* __restrict bytes, int8_t* __restrict codes) {
#pragma GCC unroll 8
  for (int run = 0; run < 8 / kBits; ++run) {
    for (int i = 0; i < 32; ++i) {
      codes[32 * run + i] |= (bytes[i] >> (kBits * run) & ((1 << kBits) - 1)) << 4;
    }
  }
}

// d, dmin, and 12 bytes that hold eight 6-bit scales and eight 6-bit minimums. Those of the first
// four groups fill the low 6 bits of 8 bytes; the others take the 2 spare bits and a nibble each.
void UnpackTwoLevelScales(const uint8_t* bytes, const Block& out) {
  *out.scale = LoadF16(bytes);
  *out.min = LoadF16(bytes + 2);
  const uint8_t* fields = bytes + 4;
  for (int i = 0; i < 4; ++i) {
    out.group_scales[i] = fields[i] & 63;
    out.group_mins[i] = fields[4 + i] & 63;
    out.group_scales[4 + i] = (fields[8 + i] & 15) | (fields[i] >> 6) << 4;
    out.group_mins[4 + i] = fields[8 + i] >> 4 | (fields[4 + i] >> 6) << 4;
  }
}

// d, codes[32]
void UnpackQ8_0(const uint8_t* bytes, const Block& out) {
  *out.scale = LoadF16(bytes);
  std::memcpy(out.codes, bytes + 2, 32);
}

// d, nibbles[16]
void UnpackQ4_0(const uint8_t* bytes, const Block& out) {
  *out.scale = LoadF16(bytes);
  SplitNibbles<16>(bytes + 2, out.codes);
}

// d, m, nibbles[16]. The format adds m, whereas the form subtracts its minimum.
void UnpackQ4_1(const uint8_t* bytes, const Block& out) {
  *out.scale = LoadF16(bytes);
  *out.min = LoadF16(bytes + 2) ^ kF16Sign;
  SplitNibbles<16>(bytes + 4, out.codes);
}

// d, high[4], nibbles[16]
void UnpackQ5_0(const uint8_t* bytes, const Block& out) {
  *out.scale = LoadF16(bytes);
  SplitNibbles<16>(bytes + 6, out.codes);
  AddFifthBits(bytes + 2, out.codes);
}

// d, m, high[4], nibbles[16]
void UnpackQ5_1(const uint8_t* bytes, const Block& out) {
  *out.scale = LoadF16(bytes);
  *out.min = LoadF16(bytes + 2) ^ kF16Sign;
  SplitNibbles<16>(bytes + 8, out.codes);
  AddFifthBits(bytes + 4, out.codes);
}

// scales[16], nibbles[4][32]
void UnpackQ4_K(const uint8_t* bytes, const Block& out) {
  UnpackTwoLevelScales(bytes, out);
  for (int i = 0; i < 4; ++i) SplitNibbles<32>(bytes + 16 + 32 * i, out.codes + 64 * i);
}

// scales[16], high[32], nibbles[4][32]
void UnpackQ5_K(const uint8_t* bytes, const Block& out) {
  UnpackTwoLevelScales(bytes, out);
  for (int i = 0; i < 4; ++i) SplitNibbles<32>(bytes + 48 + 32 * i, out.codes + 64 * i);
  AddStridedHighBits<1>(bytes + 16, out.codes);
}

// nibbles[2][64], high[2][32], group scales[16], d
void UnpackQ6_K(const uint8_t* bytes, const Block& out) {
  for (int half = 0; half < 2; ++half) {
    SplitNibbles<64>(bytes + 64 * half, out.codes + 128 * half);
    AddStridedHighBits<2>(bytes + 128 + 32 * half, out.codes + 128 * half);
  }
  std::memcpy(out.group_scales, bytes + 192, 16);
  *out.scale = LoadF16(bytes + 208);
}

void CopyValues(const Format& /*format*/, const uint8_t* row, UnpackedRow& out) {
  std::memcpy(out.values.data(), row, out.values.size());
}

template <void (*kUnpackBlock)(const uint8_t*, const Block&)>
void EachBlock(const Format& format, const uint8_t* row, UnpackedRow& out) {
  const size_t blocks = out.block_scales.size();
  const size_t size = format.form.block_size;
  const size_t scales = out.group_scales.size() / blocks;
  const size_t mins = out.group_mins.size() / blocks;
  Block block{out.codes.data(), out.group_scales.data(), out.group_mins.data(),
              out.block_scales.data(), out.block_mins.data()};
  for (size_t i = 0; i < blocks; ++i, row += format.block_bytes) {
    kUnpackBlock(row, block);
    block = {block.codes + size, block.group_scales + scales, block.group_mins + mins,
             block.scale + 1, block.min + (format.form.has_min ? 1 : 0)};
  }
}

// Codes centred on zero, with one scale for every 32.
constexpr WeightForm Centred(uint8_t bits) {
  return {.encoding = Encoding::kCodes,
          .code_bits = bits,
          .zero_point = static_cast<uint8_t>(bits == 8 ? 0 : 1 << (bits - 1)),
          .group_size = 32,
          .block_size = 32};
}

// Codes that count up from a minimum, with one scale and one minimum for every 32.
constexpr WeightForm FromMinimum(uint8_t bits) {
  WeightForm form = Centred(bits);
  form.zero_point = 0;
  form.has_min = true;
  return form;
}

// The same with small integer scales for each group, under one f16 scale for every 256 codes.
constexpr WeightForm TwoLevel(WeightForm form, uint16_t group_size, uint8_t group_scale_bits) {
  form.group_scale_bits = group_scale_bits;
  form.group_size = group_size;
  form.block_size = 256;
  return form;
}

constexpr auto kFormats = std::to_array<Format>({
    {"F32", kF32Form, 4, CopyValues},
    {"F16", kF16Form, 2, CopyValues},
    {"BF16", kBf16Form, 2, CopyValues},
    {"Q8_0", Centred(8), 34, EachBlock<UnpackQ8_0>},
    {"Q4_0", Centred(4), 18, EachBlock<UnpackQ4_0>},
    {"Q4_1", FromMinimum(4), 20, EachBlock<UnpackQ4_1>},
    {"Q5_0", Centred(5), 22, EachBlock<UnpackQ5_0>},
    {"Q5_1", FromMinimum(5), 24, EachBlock<UnpackQ5_1>},
    {"Q4_K", TwoLevel(FromMinimum(4), 32, 6), 144, EachBlock<UnpackQ4_K>},
    {"Q5_K", TwoLevel(FromMinimum(5), 32, 6), 176, EachBlock<UnpackQ5_K>},
    {"Q6_K", TwoLevel(Centred(6), 16, 8), 210, EachBlock<UnpackQ6_K>},
});

}  // namespace

const Format* FindFormat(std::string_view name) {
  const auto* found = std::ranges::find(kFormats, name, &Format::name);
  return found == kFormats.end() ? nullptr : found;
}

std::string FormatNameOf(const WeightForm& form) {
  const auto* found = std::ranges::find(kFormats, form, &Format::form);
  return found == kFormats.end() ? FormName(form) : std::string(found->name);
}

std::string FormatNames() {
  return absl::StrJoin(kFormats, ", ",
                       [](std::string* out, const Format& format) { out->append(format.name); });
}

}  // namespace llmc
