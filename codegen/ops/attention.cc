// Flash attention. For few rows, teams split the positions among them and a second kernel merges
// their results. For many, each team has its own tokens and goes through all their positions.

#include <vector>

#include "codegen/ops/heads.h"
#include "codegen/ops/online_softmax.h"
#include "codegen/ops/step_reader.h"

namespace llmc::simt {
namespace {

constexpr int kThreads = 128;
constexpr int kMaxDecodeRows = 16;
// The blocks that split one token's positions. With a key to a lane, they take 1024 at a time.
constexpr int kSplitBlocks = 8;

// The query heads that one team serves. They share a KV head.
int TeamHeads(const Heads& shape) {
  return LargestDivisor(shape.heads / shape.kv_heads, kMaxTeamQueries);
}

std::vector<Query> QueriesOf(const Heads& shape, Int head_group, const Ints& tokens) {
  std::vector<Query> queries;
  for (const Int token : tokens) {
    for (int i = 0; i < TeamHeads(shape); ++i) {
      queries.push_back({token, head_group * TeamHeads(shape) + i});
    }
  }
  return queries;
}

Floats Divided(Floats sums, Float total) {
  for (Float& sum : sums) sum = sum * (1 / total);
  return sums;
}

// Tile t of a token's positions goes to split t % splits. Only splits that get a tile write.
class SplitAttention {
 public:
  SplitAttention(const AttentionTask& task, Lowering& lowering)
      : task_(task), shape_(*task.shape), team_(AttentionTeam(shape_)) {
    const uint64_t results = uint64_t{kMaxDecodeRows} * shape_.heads * splits();
    sums_ = lowering.AddScratch("split sums", results * shape_.head_size * sizeof(float), 0);
    softmaxes_ = lowering.AddScratch("split softmaxes", results * 2 * sizeof(float), 0);
  }

  void Attend(Int token) const {
    const std::vector<Query> queries = QueriesOf(shape_, Block() / kSplitBlocks, {token});
    const Int last = PositionOf(token);
    const Int block_first = Block() % kSplitBlocks * kThreads;
    const Int team_offset = team_.index() * team_.size();
    OnlineSoftmax softmax(task_, queries, /*keys_per_lane=*/1);
    For(block_first, last + 1, kSplitBlocks * kThreads, [&](Int first) {
      softmax.AddTile({token, last, Ints(queries.size(), last + 1)}, first + team_offset);
    });

    const Floats largest = softmax.largest();
    const Floats totals = softmax.Totals();
    const Int split = (block_first + team_offset) / team_.size();
    If(block_first + team_offset <= last && team_.lane() < OctetsOf(shape_), [&] {
      for (int i = 0; i < queries.size(); ++i) {
        const Int head = queries[i].head;
        Global<Float>(sums_).Store(SumIndex(token, head, team_.lane(), split), softmax.sums(i));
        If(team_.lane() == 0, [&] {
          Global<Float>(softmaxes_)
              .Store(SoftmaxIndex(token, head, split), {largest[i], totals[i]});
        });
      }
    });
  }

  Floats Merge(const Team& team, Int token, Int head, Int octet) const {
    const Int last_split = PositionOf(token) / team_.size();
    std::vector<Floats> softmaxes;
    std::vector<Floats> sums;
    Float largest = kLowestScore;
    for (int first = 0; first < splits(); first += team.size()) {
      const Int split = Min(team.lane() + first, last_split);
      Floats softmax = Global<Float>(softmaxes_).Load(SoftmaxIndex(token, head, split), 2);
      softmax[0] = Select(team.lane() + first <= last_split, softmax[0], kLowestScore);
      largest = Max(largest, softmax[0]);
      softmaxes.push_back(softmax);
      sums.push_back(Global<Float>(sums_).Load(SumIndex(token, head, octet, split), kOctet));
    }
    largest = team.Max(largest);

    Locals merged(kOctet + 1);  // The octet, and then the total of the weights.
    for (size_t i = 0; i < sums.size(); ++i) {
      sums[i].push_back(softmaxes[i][1]);
      AddScaled(Exp2(softmaxes[i][0] - largest), sums[i], merged);
    }
    const Floats result = team.Sum(Read(merged));
    return Divided({result.begin(), result.end() - 1}, result.back());
  }

 private:
  int splits() const { return kSplitBlocks * kThreads / team_.size(); }

  Int SumIndex(Int token, Int head, Int octet, Int split) const {
    return OctetIndex(shape_, token, head, octet) * splits() + split * kOctet;
  }
  Int SoftmaxIndex(Int token, Int head, Int split) const {
    return ((token * shape_.heads + head) * splits() + split) * 2;
  }

  const AttentionTask& task_;
  const Heads& shape_;
  Team team_;
  int sums_;       // [token][head][octet][split]
  int softmaxes_;  // [token][head][split]: the largest score, and the total of the weights.
};

void AddDecode(const AttentionTask& task, StepRange range, Lowering& lowering) {
  const Heads& shape = *task.shape;
  const SplitAttention attention(task, lowering);
  const KernelSpec spec{.name = "attend_split",
                        .range = range,
                        .blocks = shape.heads / TeamHeads(shape) * kSplitBlocks,
                        .threads = kThreads};
  lowering.AddKernel(spec, [&](Rows rows) { attention.Attend(rows.first); });
  AddOctetKernel({.name = "merge_splits", .range = range}, shape, task.output, lowering,
                 [&](const Team& team, Int token, Int head, Int octet) {
                   return attention.Merge(team, token, head, octet);
                 });
}

// A team's tokens may belong to several runs. It takes each run when it reaches the last of its
// tokens there, and the whole block goes on for as long as any team has positions left.
void AttendToRuns(const std::vector<Query>& queries, Rows rows, Int first_token, int tokens,
                  OnlineSoftmax& softmax) {
  For(0, tokens, 1, [&](Int i) {
    const Int token = rows.Clamp(first_token + i);
    const Int run_end = RunEndOf(token);
    const Bool ends_run = first_token + i + 1 == Min(run_end, first_token + tokens);
    Visible visible{token, PositionOf(token)};
    for (const Query& query : queries) {
      visible.ends.push_back(
          Select(ends_run && RunEndOf(query.token) == run_end, PositionOf(query.token) + 1, 0));
    }
    const Float end = Team::WholeBlock().Max(ToFloat(Select(ends_run, visible.last + 1, 0)));
    For(0, RoundToInt(end).Within(0, kMaxContext), softmax.tile(),
        [&](Int first) { softmax.AddTile(visible, first); });
  });
}

void AddPrefill(const AttentionTask& task, StepRange range, Lowering& lowering) {
  const Heads& shape = *task.shape;
  const Team team = AttentionTeam(shape);
  const int team_tokens = kMaxTeamQueries / TeamHeads(shape);
  const KernelSpec spec{.name = "attend",
                        .range = range,
                        .blocks = shape.heads / TeamHeads(shape),
                        .rows_per_block = kThreads / team.size() * team_tokens,
                        .threads = kThreads};
  lowering.AddKernel(spec, [&](Rows rows) {
    const Int first_token = rows.first + team.index() * team_tokens;
    Ints tokens(team_tokens);
    for (int i = 0; i < team_tokens; ++i) tokens[i] = rows.Clamp(first_token + i);
    const std::vector<Query> queries = QueriesOf(shape, Block(), tokens);
    OnlineSoftmax softmax(task, queries, /*keys_per_lane=*/2);
    AttendToRuns(queries, rows, first_token, team_tokens, softmax);

    const Floats totals = softmax.Totals();
    for (int i = 0; i < queries.size(); ++i) {
      const Int token = first_token + i / TeamHeads(shape);
      If(token < rows.count && team.lane() < OctetsOf(shape), [&] {
        Global<Float>(task.output)
            .Store(OctetIndex(shape, token, queries[i].head, team.lane()),
                   Divided(softmax.sums(i), totals[i]));
      });
    }
  });
}

}  // namespace

void Lower(const AttentionTask& task, Lowering& lowering) {
  AddDecode(task, {1, kMaxDecodeRows}, lowering);
  AddPrefill(task, {kMaxDecodeRows + 1, kMaxStepTokens}, lowering);
}

}  // namespace llmc::simt
