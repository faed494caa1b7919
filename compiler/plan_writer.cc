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

// Linux caches what one aligned write of this size covers as a huge page. A plan that was just
// compiled then takes few faults to map, and few misses of the TLB to read.
constexpr int64_t kWindowBytes = 2 << 20;
// More threads than this only wait for the disk.
constexpr unsigned kMaxThreads = 8;

// Some of the bytes of Space::kWeights.
struct Window {
  int64_t start;
  absl::Span<uint8_t> bytes;
};

absl::Status PackFinitePanels(const Tensor& tensor, const Weight& weight, int64_t first_panel,
                              absl::Span<uint8_t> out) {
  // Kernels saturate and round, which could turn such a weight into fluent nonsense.
  bool finite = true;
  const auto read_and_check = [&](int64_t row, UnpackedRow& unpacked) {
    tensor.read_row(row, unpacked);
    finite = finite && IsFinite(tensor.form, unpacked);
  };
  PackPanels({tensor.form, tensor.rows, tensor.columns, read_and_check}, LayoutOf(weight),
             first_panel, out);
  if (finite) return absl::OkStatus();
  return Invalid("the weight ", weight.name,
                 " has values that are not finite; the model's file is probably damaged");
}

// A panel that lies in several windows is packed for each, and the first adds its checksum.
absl::Status PackIntoWindow(const ir::WeightTable& tensors, Weight& weight, const Window& window) {
  // Counted from the start of the weight.
  const int64_t window_start = window.start - static_cast<int64_t>(weight.offset);
  const int64_t begin = std::max<int64_t>(window_start, 0);
  const int64_t end = std::min<int64_t>(window_start + std::ssize(window.bytes), weight.bytes);
  if (begin >= end) return absl::OkStatus();

  const WeightLayout layout = LayoutOf(weight);
  const int64_t panel_bytes = layout.panel_bytes();
  const int64_t first_panel = begin / panel_bytes;
  thread_local std::vector<uint8_t> packed;
  packed.resize(RoundUp(end, panel_bytes) - first_panel * panel_bytes);
  RETURN_IF_ERROR(
      PackFinitePanels(tensors.at(weight.name), weight, first_panel, absl::MakeSpan(packed)));
  std::copy_n(&packed[begin % panel_bytes], end - begin, &window.bytes[begin - window_start]);

  const int64_t first_own = CeilDiv(begin, panel_bytes);
  std::atomic_ref(weight.checksum) += WeightChecksum(
      layout, first_own, absl::MakeSpan(packed).subspan((first_own - first_panel) * panel_bytes));
  return absl::OkStatus();
}

}  // namespace

absl::Status WriteWeights(const ir::WeightTable& tensors, Plan& plan, const AtomicFile& file) {
  const int64_t file_end = kWeightsOffset + WeightBytes(plan);
  return ParallelFor(
      CeilDiv(file_end, kWindowBytes), kMaxThreads, [&](size_t index) -> absl::Status {
        const int64_t begin = std::max<int64_t>(index * kWindowBytes, kWeightsOffset);
        const int64_t end = std::min<int64_t>((index + 1) * kWindowBytes, file_end);
        thread_local std::vector<uint8_t> bytes;
        bytes.assign(end - begin, 0);
        const Window window{begin - int64_t{kWeightsOffset}, absl::MakeSpan(bytes)};
        for (Weight& weight : plan.weights) {
          RETURN_IF_ERROR(PackIntoWindow(tensors, weight, window));
        }
        return file.WriteAt(begin, bytes);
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
