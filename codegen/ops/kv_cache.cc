#include "codegen/ops/kv_cache.h"

#include "codegen/kernel/control.h"
#include "codegen/kernel/memory.h"
#include "codegen/ops/piece.h"
#include "codegen/ops/step_reader.h"

namespace llmc::simt {
namespace {

constexpr int kOctetWords = kOctet / 2;

// Saturating alone would turn NaN into a number, and hide an overflow from the tokens that follow.
Ints Saturate(const Floats& values) {
  constexpr uint32_t kNan = 0x7E00;
  Ints words = Narrow(Encoding::kF16, values);
  for (size_t i = 0; i < values.size(); ++i) {
    const Bool is_nan = Int(0x7F800000) < (BitsOf(values[i]) & 0x7FFFFFFF);
    words[i / 2] = words[i / 2] | Select(is_nan, Int(kNan << (i % 2 * 16)), 0);
  }
  return words;
}

}  // namespace

Int KvCache::WordIndex(Int page, Int position, Int head, Int octet) const {
  const Int line = (page * shape_.kv_heads + head) * kPageTokens + position % kPageTokens;
  return line * (shape_.head_size / 2) + octet * kOctetWords;
}

Floats KvCache::Load(Int page, Int position, Int head, Int octet) const {
  return Widen(Encoding::kF16,
               Global<Int>(operand_).Load(WordIndex(page, position, head, octet), kOctetWords));
}

void KvCache::Store(const Cells& cells, const Floats& values) const {
  If(cells.column < cells.width, [&] {
    const Int slot = SlotOf(cells.row);
    const Int in_head = cells.column % shape_.head_size;
    const Int octet =
        WordIndex(slot / kPageTokens, slot, cells.column / shape_.head_size, in_head / kOctet);
    Global<Int>(operand_).Store(octet + in_head % kOctet / 2, Saturate(values));
  });
}

}  // namespace llmc::simt
