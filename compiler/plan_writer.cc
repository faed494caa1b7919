#include "compiler/plan_writer.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>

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

absl::Status WritePiece(const Tensor& tensor, const Piece& piece, std::vector<uint8_t>& packed,
                        const AtomicFile& file) {
  const WeightLayout layout = LayoutOf(*piece.weight);
  packed.resize(piece.panels * layout.panel_bytes());
  PackPanels(tensor, layout, piece.first_panel, absl::MakeSpan(packed));
  std::atomic_ref(piece.weight->checksum) += WeightChecksum(layout, piece.first_panel, packed);
  return file.WriteAt(
      kWeightsOffset + piece.weight->offset + piece.first_panel * layout.panel_bytes(), packed);
}

}  // namespace

absl::Status WriteWeights(const ir::WeightTable& tensors, std::vector<Weight>& weights,
                          const AtomicFile& file) {
  const std::vector<Piece> pieces = SplitIntoPieces(weights);
  std::atomic<size_t> next = 0;
  const auto work = [&]() -> absl::Status {
    std::vector<uint8_t> packed;
    for (size_t index = next++; index < pieces.size(); index = next++) {
      const Piece& piece = pieces[index];
      RETURN_IF_ERROR(WritePiece(tensors.at(piece.weight->name), piece, packed, file));
    }
    return absl::OkStatus();
  };

  std::vector<std::future<absl::Status>> workers(
      std::clamp(std::thread::hardware_concurrency(), 1U, kMaxThreads));
  for (auto& worker : workers) worker = std::async(std::launch::async, work);
  absl::Status status;
  for (auto& worker : workers) status.Update(worker.get());
  return status;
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
