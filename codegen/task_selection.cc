#include "codegen/task_selection.h"

#include <memory>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "base/status.h"
#include "codegen/region_reader.h"
#include "ir/text.h"

namespace llmc {
namespace {

using ir::NodeId;
using ir::Op;

template <typename Kind>
Task MakeTask(Kind kind) {
  Task task;
  task.Set(std::move(kind));
  return task;
}

absl::Status NoKernel() { return Unsupported("no kernel computes its nodes together"); }

class Selector {
 public:
  Selector(const ir::Graph& graph, const ir::Region& region, RegionReader& reader)
      : graph_(graph), region_(region), reader_(reader), last_(region.end - 1) {}

  absl::StatusOr<Task> Select() {
    const bool has_epilogue = ir::IsElementwise(graph_[last_].op);
    if (has_epilogue && region_.kind != ir::RegionKind::kMap &&
        region_.kind != ir::RegionKind::kMatmul) {
      return NoKernel();
    }
    switch (region_.kind) {
      case ir::RegionKind::kMap:
        return SelectMap();
      case ir::RegionKind::kLookup:
        return SelectLookup();
      case ir::RegionKind::kSelectRows:
        return SelectRowSelection();
      case ir::RegionKind::kRotation:
        return SelectRotation();
      case ir::RegionKind::kNorm:
        return SelectNorm();
      case ir::RegionKind::kSoftmax:
        return SelectSoftmax();
      case ir::RegionKind::kScores:
        return SelectScores();
      case ir::RegionKind::kMix:
        return SelectMix();
      case ir::RegionKind::kAttention:
        return SelectAttention();
      case ir::RegionKind::kMatmul:
        return SelectMatmul();
    }
    return Task();
  }

 private:
  NodeId InputOf(NodeId id, int index) const { return graph_[id].inputs[index]; }
  int WidthOf(NodeId id) const { return static_cast<int>(graph_[id].type.shape[1]); }

  Task SelectMap() {
    ExpressionDraft draft;
    for (const NodeId output : region_.outputs) reader_.Emit(output, draft);
    return MakeTask(MapTask{.width = WidthOf(last_),
                            .per_context = graph_[last_].type.rank() == 3,
                            .expression = std::move(draft.instructions)});
  }

  Matrix ReadMatrix(NodeId weight) {
    const ir::Type& type = graph_[weight].type;
    return {.operand = reader_.Input(weight),
            .form = type.form,
            .rows = static_cast<int>(type.shape[0]),
            .columns = static_cast<int>(type.shape[1])};
  }

  Task SelectLookup() {
    LookupTask task;
    task.matrix = std::make_unique<Matrix>(ReadMatrix(InputOf(last_, 0)));
    const bool by_token = graph_[InputOf(last_, 1)].op == Op::kTokenIds;
    task.index = by_token ? StepIndex::kTokens : StepIndex::kPositions;
    task.output = reader_.Output(last_);
    return MakeTask(std::move(task));
  }

  Task SelectRowSelection() {
    return MakeTask(SelectRowsTask{.width = WidthOf(last_),
                                   .input = reader_.Input(InputOf(last_, 0)),
                                   .index = StepIndex::kOutputRows,
                                   .output = reader_.Output(last_)});
  }

  Task SelectRotation() {
    return MakeTask(RotationTask{.pairs = WidthOf(last_) / 2,
                                 .frequencies = reader_.Input(InputOf(last_, 1)),
                                 .output = reader_.Output(last_)});
  }

  // The prologue that gives the value of `id`. The caller accounts for a norm.
  std::unique_ptr<Prologue> ReadPrologue(NodeId id) {
    auto prologue = std::make_unique<Prologue>();
    prologue->width = WidthOf(id);
    if (IsOwnNorm(id)) {
      const bool centered = graph_[id].op == Op::kLayerNorm;
      prologue->norm = centered ? Norm::kLayer : Norm::kRms;
      prologue->epsilon = graph_[id].attribute;
      prologue->gain = reader_.Input(InputOf(id, 1));
      if (centered) prologue->bias = reader_.Input(InputOf(id, 2));
      id = InputOf(id, 0);
    }
    ExpressionDraft draft;
    prologue->result = reader_.Emit(id, draft);
    prologue->expression = std::move(draft.instructions);
    return prologue;
  }

  bool IsOwnNorm(NodeId id) const { return region_.Contains(id) && ir::IsNorm(graph_[id].op); }

  Task SelectNorm() {
    NormTask task;
    task.prologue = ReadPrologue(last_);
    task.output = reader_.Output(last_);
    return MakeTask(std::move(task));
  }

  // Splits the matmuls and all that follows them into groups that share no value.
  std::vector<std::vector<NodeId>> FindSegments() const {
    std::vector<std::vector<NodeId>> segments;
    for (NodeId id = region_.begin; id < region_.end; ++id) {
      const auto feeds_it = [&](const std::vector<NodeId>& segment) {
        return absl::c_find_first_of(segment, graph_[id].inputs) != segment.end();
      };
      if (graph_[id].op != Op::kMatmul && absl::c_none_of(segments, feeds_it)) continue;
      std::vector<NodeId> joined;
      for (const std::vector<NodeId>& segment : segments) {
        if (feeds_it(segment)) absl::c_copy(segment, std::back_inserter(joined));
      }
      joined.push_back(id);
      std::erase_if(segments, feeds_it);
      segments.push_back(std::move(joined));
    }
    return segments;
  }

  absl::StatusOr<Task> SelectMatmul() {
    const std::vector<std::vector<NodeId>> segments = FindSegments();
    const NodeId input = InputOf(segments[0][0], 0);
    MatmulTask task;
    task.prologue = ReadPrologue(input);
    if (IsOwnNorm(input)) reader_.Absorb(input);
    for (const std::vector<NodeId>& nodes : segments) {
      Segment& segment = task.segments.emplace_back();
      ExpressionDraft draft;
      for (const NodeId id : nodes) {
        if (graph_[id].op != Op::kMatmul) continue;
        if (InputOf(id, 0) != input) return Unsupported("its matmuls have different inputs");
        const int index = static_cast<int>(segment.matrices.size());
        segment.matrices.push_back(ReadMatrix(InputOf(id, 1)));
        reader_.Define(id, {.opcode = Opcode::kProduct, .a = index}, draft);
      }
      for (const NodeId id : nodes) reader_.Emit(id, draft);
      segment.epilogue = std::move(draft.instructions);
    }
    return MakeTask(std::move(task));
  }

  Task SelectSoftmax() {
    ExpressionDraft draft;
    const int result = reader_.Emit(InputOf(last_, 0), draft);
    return MakeTask(SoftmaxTask{.heads = WidthOf(last_),
                                .expression = std::move(draft.instructions),
                                .result = result,
                                .output = reader_.Output(last_)});
  }

  // Of a scores or a mix node.
  absl::StatusOr<std::unique_ptr<Heads>> ReadHeads(NodeId id) const {
    const int head_size = static_cast<int>(graph_[id].attribute);
    if (head_size % kHeadSizeMultiple != 0 || head_size > kMaxHeadSize) {
      return Unsupported("the head size is ", head_size, ", and must be a multiple of ",
                         kHeadSizeMultiple, " up to ", kMaxHeadSize);
    }
    const NodeId scores = graph_[id].op == Op::kScores ? id : InputOf(id, 0);
    return std::make_unique<Heads>(Heads{.heads = WidthOf(scores),
                                         .kv_heads = WidthOf(InputOf(id, 1)) / head_size,
                                         .head_size = head_size});
  }

  absl::StatusOr<Task> SelectScores() {
    ScoresTask task;
    ASSIGN_OR_RETURN(task.shape, ReadHeads(last_));
    task.queries = reader_.Input(InputOf(last_, 0));
    task.keys = reader_.Input(InputOf(last_, 1));
    task.output = reader_.Output(last_);
    return MakeTask(std::move(task));
  }

  absl::StatusOr<Task> SelectMix() {
    MixTask task;
    ASSIGN_OR_RETURN(task.shape, ReadHeads(last_));
    task.weights = reader_.Input(InputOf(last_, 0));
    task.values = reader_.Input(InputOf(last_, 1));
    task.output = reader_.Output(last_);
    return MakeTask(std::move(task));
  }

  absl::StatusOr<Task> SelectAttention() {
    AttentionTask task;
    NodeId id = last_;
    for (const Op op : {Op::kSoftmax, Op::kCausalMask, Op::kMul, Op::kScores}) {
      id = InputOf(id, 0);
      if (graph_[id].op != op) return Unsupported("it is not scaled causal attention");
      if (op == Op::kMul) task.scale = graph_[InputOf(id, 1)].attribute;
      reader_.Absorb(id);
    }
    ASSIGN_OR_RETURN(task.shape, ReadHeads(id));
    ASSIGN_OR_RETURN(const std::unique_ptr<Heads> value_shape, ReadHeads(last_));
    if (*value_shape != *task.shape) return Unsupported("its keys and values differ in shape");
    task.queries = reader_.Input(InputOf(id, 0));
    task.keys = reader_.Input(InputOf(id, 1));
    task.values = reader_.Input(InputOf(last_, 1));
    task.output = reader_.Output(last_);
    return MakeTask(std::move(task));
  }

  const ir::Graph& graph_;
  const ir::Region& region_;
  RegionReader& reader_;
  NodeId last_;  // In every region but a map or a matmul, the node that needs the kernel.
};

// The region's kind with the first weight or value that tells it from the others.
std::string NameOf(const ir::Graph& graph, const ir::Region& region) {
  NodeId landmark = region.end - 1;
  for (NodeId id = region.end; id-- > region.begin;) {
    if (graph[id].op == Op::kMatmul) landmark = graph[id].inputs[1];
  }
  return absl::StrCat(ir::RegionKindName(region.kind), " ", ir::Label(graph, landmark));
}

}  // namespace

absl::StatusOr<BoundTask> SelectTask(const ir::Graph& graph, const ir::Region& region,
                                     BufferTable& buffers) {
  std::string name = NameOf(graph, region);
  RegionReader reader(graph, region, buffers);
  absl::StatusOr<Task> task = Selector(graph, region, reader).Select();
  if (task.ok() && !reader.complete()) task = NoKernel();
  RETURN_IF_ERROR(InContext(task.status(), absl::StrCat("cannot compile ", name)));
  return BoundTask{std::move(name), ExtentOf(graph[region.end - 1].type), *std::move(task),
                   reader.arguments()};
}

}  // namespace llmc
