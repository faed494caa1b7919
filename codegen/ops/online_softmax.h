// The core of flash attention, for decode and prefill alike.
//
// A team serves a few queries that share a KV head, and goes through the positions a tile at a
// time. First each lane scores its own keys of the tile against all the queries. The weights then
// change hands in shared memory, and each lane sums its own octet of all the tile's values. So the
// team reads each key and value once, straight into the registers of the one lane that needs it.
#pragma once

#include <vector>

#include "codegen/kernel/memory.h"
#include "codegen/kernel/team.h"
#include "runtime/plan/task.h"

namespace llmc::simt {

// What a lane's registers can hold sums for.
inline constexpr int kMaxTeamQueries = 8;

// A lane for each octet of a head.
Team AttentionTeam(const Heads& shape);

struct Query {
  Int token;
  Int head;
};

// The positions of one sequence that a team's queries see.
struct Visible {
  Int token;  // Any token of the sequence.
  Int last;   // The last position that may be read. It has been written.
  Ints ends;  // For each query, one past the last position that it sees: 0 if none.
};

class OnlineSoftmax {
 public:
  // A tile has `keys_per_lane` positions, 1 or 2, for each lane of a team.
  OnlineSoftmax(const AttentionTask& task, std::vector<Query> queries, int keys_per_lane);

  int tile() const { return team_.size() * keys_per_lane_; }

  // Takes in the tile that starts at a multiple of tile(). All threads of the block must reach it.
  void AddTile(const Visible& visible, Int first);

  // For each query: the largest score so far, in base 2; the total of the weights relative to it,
  // which is a reduction; and the lane's octet of the sum of the values under those weights.
  Floats largest() const { return Read(largest_); }
  Floats Totals() const { return team_.Sum(Read(totals_)); }
  Floats sums(int query) const { return Read(sums_[query]); }

 private:
  // Indexed by key of the lane, then by query.
  using Scores = std::vector<Floats>;

  Scores Score(const Visible& visible, Int first, Int page) const;
  Scores Weigh(Scores scores, const Visible& visible, Int first);
  void Share(const Scores& weights) const;
  void Mix(const Visible& visible, Int first, Int page);

  Int OwnKey(int key) const { return team_.lane() + key * team_.size(); }
  Int WeightSlot(Int key_in_tile, int vector) const;
  int MaxUnroll(int keys) const;

  const AttentionTask& task_;
  const Heads& shape_;
  std::vector<Query> queries_;
  int keys_per_lane_;
  Team team_;
  Int kv_head_;
  int vectors_per_key_;
  Shared<Float> weights_;  // [team][key of the tile][query]
  Locals largest_;
  Locals totals_;  // Of this lane's keys.
  std::vector<Locals> sums_;
};

}  // namespace llmc::simt
