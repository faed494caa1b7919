// The core of the matvec kernels. The teams of a block share out a few panels, and the stretches
// along them. Each lane keeps a ring of stretches on their way from memory, and asks for another as
// it takes one. The teams' sums meet in shared memory, where the epilogues find them.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "codegen/kernel/control.h"
#include "codegen/kernel/memory.h"
#include "codegen/ops/panel_sums.h"
#include "codegen/ops/segments.h"

namespace llmc::simt {

inline constexpr int kPanelTeams = kBlockThreads / kPanelTeam;

struct MatvecShape {
  bool fragments;
  int rows_per_block;
  int splits;     // The teams that share a panel: a power of two, at most kPanelTeams.
  int lookahead;  // The most words that a lane has on their way, in registers.

  int panels_per_block() const { return kPanelTeams / splits; }
  InputFormat FormatFor(const WeightForm& form) const {
    return fragments ? InputFormat::OfFloats(form) : InputFormat::OfPieces(form);
  }
};

class StreamedProducts {
 public:
  using Input = absl::FunctionRef<const EncodedRows&(InputFormat)>;

  // Asks for the first stretches.
  StreamedProducts(const MatmulTask& task, const MatvecShape& shape, Rows rows);

  static BlockShares Shares(const MatmulTask& task, const MatvecShape& shape) {
    return {task.segments, shape.panels_per_block() * kPanelRows};
  }

  // Multiplies, and runs the epilogues.
  void Run(Input input);

 private:
  // What a team multiplies in one loop: its rows of those matrices of a segment that meet one
  // input. Segments whose matrices have the same forms share the loop.
  struct Stream {
    const BlockShares& segments;
    Int block;
    InputFormat format;
    int stretches;
    std::vector<HeldWords>& ring;
    int slots;  // Those of the ring that it uses.
  };

  void ForEachStream(absl::FunctionRef<void(const Stream&)> body);
  std::vector<Line> LinesOf(int segment, InputFormat format, Int block_in_segment) const;
  // Fills the slots from `first_slot` on, the first of them with `stretch`.
  void Request(const Stream& stream, int first_slot, int slots, Int stretch) const;
  void Accumulate(const Stream& stream, const EncodedRows& input) const;
  void RunEpilogues(const Shared<Float>& partials, Input input) const;
  // The element that holds a split's sums for a pair of the block's columns.
  Int PartialAt(Int split, Int row, int matrix, Int pair) const;

  Int OwnSplit() const { return Thread() / kPanelTeam % shape_.splits; }
  Int OwnPanel() const { return Thread() / kPanelTeam / shape_.splits; }
  int pairs() const { return shape_.panels_per_block() * kPanelRows / 2; }

  const MatmulTask& task_;
  MatvecShape shape_;
  Rows rows_;
  int matrices_;  // The most that a segment has.
  std::unique_ptr<PanelSums> sums_;
  // For a segment's first stream and its second. All segments share these registers.
  std::array<std::vector<HeldWords>, 2> rings_;
};

}  // namespace llmc::simt
