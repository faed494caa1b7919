#include "compiler/plan_writer.h"

#include <algorithm>
#include <atomic>

#include "base/parallel.h"
#include "base/status.h"
#include "runtime/plan/placement.h"
#include "runtime/plan/plan_file.h"
#include "weights/packing.h"

namespace llmc {
namespace {

constexpr int64_t kPieceBytes = 2 << 20;
// More threads than this only wait for the disk.
constexpr unsigned kMaxThreads = 8;

struct Piece {
  Weight* weight;
  int64_t first_panel;
  int64_t panels;
};

std::vector<Piece> SplitIntoPieces(std::vector<Weight>& weights) {
  std::vector<Piece> pieces;
  for (Weight& weight : weights) {
    const WeightLayout layout = LayoutOf(weight);
    const int64_t step = CeilDiv(kPieceBytes, layout.panel_bytes());
    for (int64_t first = 0; first < layout.panels(); first += step) {
      pieces.push_back({&weight, first, std::min(step, layout.panels() - first)});
    }
  }
  return pieces;
}

absl::Status WritePiece(const Tensor& tensor, const Piece& piece, const AtomicFile& file) {
  thread_local std::vector<uint8_t> packed;
  const WeightLayout layout = LayoutOf(*piece.weight);
  packed.resize(piece.panels * layout.panel_bytes());
  // Kernels saturate and round, which could turn such a weight into fluent nonsense.
  bool finite = true;
  const auto read_and_check = [&](int64_t row, UnpackedRow& out) {
    tensor.read_row(row, out);
    finite = finite && IsFinite(tensor.form, out);
  };
  PackPanels({tensor.form, tensor.rows, tensor.columns, read_and_check}, layout, piece.first_panel,
             absl::MakeSpan(packed));
  if (!finite) {
    return Invalid("the weight ", piece.weight->name,
                   " has values that are not finite; the model's file is probably damaged");
  }
  std::atomic_ref(piece.weight->checksum) += WeightChecksum(layout, piece.first_panel, packed);
  return file.WriteAt(
      kWeightsOffset + piece.weight->offset + piece.first_panel * layout.panel_bytes(), packed);
}

}  // namespace

absl::Status WriteWeights(const ir::WeightTable& tensors, std::vector<Weight>& weights,
                          const AtomicFile& file) {
  const std::vector<Piece> pieces = SplitIntoPieces(weights);
  return ParallelFor(pieces.size(), kMaxThreads, [&](size_t index) {
    return WritePiece(tensors.at(pieces[index].weight->name), pieces[index], file);
  });
}

absl::Status WriteHeader(const Plan& plan, const AtomicFile& file) {
  flatbuffers::FlatBufferBuilder builder;
  builder.Finish(schema::Plan::Pack(builder, &plan));
  const absl::Span<const uint8_t> header(builder.GetBufferPointer(), builder.GetSize());

  PlanPreamble preamble{.format_version = kPlanFormatVersion,
                        .weights_bytes = WeightBytes(plan),
                        .header_bytes = header.size(),
                        .header_checksum = HeaderChecksum(header)};
  std::ranges::copy(kPlanMagic, preamble.magic);
  RETURN_IF_ERROR(file.WriteAt(kWeightsOffset + preamble.weights_bytes, header));
  return file.WriteAt(0, {reinterpret_cast<const uint8_t*>(&preamble), sizeof(preamble)});
}

}  // namespace llmc
