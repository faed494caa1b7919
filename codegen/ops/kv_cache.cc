#include "codegen/ops/kv_cache.h"

#include "codegen/kernel/control.h"
#include "codegen/kernel/memory.h"
#include "codegen/ops/piece.h"
#include "codegen/ops/step_reader.h"

namespace llmc::simt {
namespace {

constexpr int kOctetWords = kOctet / 2;

}  // namespace

KvCache::KvCache(int operand, const Heads& shape, int position_stride, int octet_stride)
    : operand_(operand),
      shape_(shape),
      position_stride_(position_stride),
      octet_stride_(octet_stride) {}

KvCache KvCache::Keys(int operand, const Heads& shape) { return {operand, shape, 1, kPageTokens}; }

KvCache KvCache::Values(int operand, const Heads& shape) {
  return {operand, shape, shape.head_size / kOctet, 1};
}

Int KvCache::WordIndex(Int page, Int position, Int head, Int octet) const {
  const Int head_start = (page * shape_.kv_heads + head) * (kPageTokens * shape_.head_size / 2);
  return head_start + position % kPageTokens * (position_stride_ * kOctetWords) +
         octet * (octet_stride_ * kOctetWords);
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
    Global<Int>(operand_).Store(octet + in_head % kOctet / 2, Narrow(Encoding::kF16, values));
  });
}

}  // namespace llmc::simt
