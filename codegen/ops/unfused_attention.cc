// Attention in three passes, with every score in memory: what runs when it is not fused.

#include <numbers>

#include "codegen/ops/expression.h"
#include "codegen/ops/heads.h"
#include "codegen/ops/kv_cache.h"
#include "codegen/ops/step_reader.h"

namespace llmc::simt {
namespace {

Int ScoreIndex(const Heads& shape, Int row, Int head, Int position) {
  return (row * shape.heads + head) * Context() + position;
}

}  // namespace

void Lower(const ScoresTask& task, Lowering& lowering) {
  const Heads& shape = *task.shape;
  lowering.AddKernel({.name = "scores", .blocks = shape.heads}, [&](Rows rows) {
    const Int row = rows.first;
    const Int head = Block();
    const KvCache keys(task.keys, shape);
    For(Thread(), Context(), kBlockThreads, [&](Int position) {
      Local score;
      If(position <= PositionOf(row), [&] {
        const Int page = PageOf(row, position);
        Repeat(OctetsOf(shape), 4, [&](Int octet) {
          const Floats query =
              Global<Float>(task.queries).Load(OctetIndex(shape, row, head, octet), kOctet);
          score = AddDot(query, keys.Load(page, position, KvHeadOf(shape, head), octet), score);
        });
      });
      Global<Float>(task.output).Store(ScoreIndex(shape, row, head, position), {score});
    });
  });
}

void Lower(const SoftmaxTask& task, Lowering& lowering) {
  lowering.AddKernel({.name = "softmax", .blocks = task.heads}, [&](Rows rows) {
    const auto pass = [&](bool store, absl::FunctionRef<void(const Cells&, Floats)> body) {
      ForEachScore(task.heads, rows.first, [&](const Cells& cells) {
        body(cells, Evaluate(task.expression, cells, store)[task.result]);
      });
    };
    Local own_largest(kLowestScore);
    pass(true, [&](const Cells&, const Floats& scores) {
      for (const Float score : scores) own_largest = Max(own_largest, score);
    });
    const Float largest = Team::WholeBlock().Max(own_largest);
    const auto weight = [&](Float score) {
      return Exp2((score - largest) * std::numbers::log2e_v<float>);
    };
    Local own_total;
    pass(false, [&](const Cells&, const Floats& scores) {
      for (const Float score : scores) own_total = own_total + weight(score);
    });
    const Float inverse_total = 1 / Team::WholeBlock().Sum(own_total);
    pass(false, [&](const Cells& cells, Floats scores) {
      for (Float& score : scores) score = weight(score) * inverse_total;
      cells.Store(task.output, scores);
    });
  });
}

void Lower(const MixTask& task, Lowering& lowering) {
  const Heads& shape = *task.shape;
  const KvCache values(task.values, shape);
  const Team team(32);
  const int teams = kBlockThreads / team.size();
  const int octets = shape.heads * OctetsOf(shape);
  // A team computes each octet of the output.
  lowering.AddKernel({.name = "mix", .blocks = CeilDiv(octets, teams)}, [&](Rows rows) {
    const Int row = rows.first;
    const Int index = Block() * teams + team.index();
    const Int head = Min(index, octets - 1) / OctetsOf(shape);
    const Int octet = Min(index, octets - 1) % OctetsOf(shape);
    Locals sums(kOctet);
    For(team.lane(), PositionOf(row) + 1, team.size(), [&](Int position) {
      AddScaled(Global<Float>(task.weights)[ScoreIndex(shape, row, head, position)],
                values.Load(PageOf(row, position), position, KvHeadOf(shape, head), octet), sums);
    });
    const Floats mixed = team.Sum(Read(sums));
    If(team.lane() == 0 && index < octets,
       [&] { Global<Float>(task.output).Store(OctetIndex(shape, row, head, octet), mixed); });
  });
}

}  // namespace llmc::simt
