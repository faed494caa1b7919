#include "codegen/kernel/dependency_wait.h"

#include <algorithm>
#include <ranges>

#include "absl/container/flat_hash_set.h"

namespace llmc::simt {
namespace {

class WaitPlacer {
 public:
  WaitPlacer(const Function& function, int step)
      : parameters_(function.parameters), step_(step), early_(parameters_.size()) {}

  // Returns whether the wait is in the region itself, rather than in a branch.
  bool Place(Region& region) {
    const auto must_wait = [&](const Statement& statement) { return MustWait(statement); };
    auto first = std::ranges::find_if(region, must_wait);
    const bool in_branch = first != region.end() && first->op == Op::kIf &&
                           std::none_of(first + 1, region.end(), must_wait);
    if (!in_branch) first = Hoist({first, region.end()});
    std::for_each(region.begin(), first, [&](const Statement& each) { NoteEarly(each); });
    if (in_branch) {
      Place(first->body);
    } else {
      region.insert(first, {.op = Op::kAwaitDependencies});
    }
    return !in_branch;
  }

  const std::vector<bool>& early() const { return early_; }

 private:
  using Statements = std::ranges::subrange<Region::iterator>;

  bool MustWait(const Statement& statement) const {
    if (!TouchesGlobal(statement.op)) {
      return std::ranges::any_of(statement.body,
                                 [&](const Statement& each) { return MustWait(each); });
    }
    const Access access = parameters_[statement.target];
    return access == Access::kWrite || (access == Access::kRead && statement.target != step_);
  }

  void NoteEarly(const Statement& statement) {
    if (TouchesGlobal(statement.op)) early_[statement.target] = true;
    for (const Statement& each : statement.body) NoteEarly(each);
  }

  // Moves the loads that need not wait to the front, with what they need. Returns their end.
  Region::iterator Hoist(Statements statements) const {
    absl::flat_hash_set<ValueId> late;
    for (const Statement& statement : statements) {
      const auto is_late = [&](ValueId operand) { return late.contains(operand); };
      const bool movable = IsArithmetic(statement.op) || statement.op == Op::kLoadGlobal;
      if (!movable || MustWait(statement) || std::ranges::any_of(statement.operands, is_late)) {
        late.insert(statement.result);
      }
    }
    absl::flat_hash_set<ValueId> hoisted;
    for (const Statement& statement : std::views::reverse(statements)) {
      if (statement.op == Op::kLoadGlobal && !late.contains(statement.result)) {
        hoisted.insert(statement.result);
      }
      if (hoisted.contains(statement.result)) {
        hoisted.insert(statement.operands.begin(), statement.operands.end());
      }
    }
    const auto is_hoisted = [&](const Statement& each) { return hoisted.contains(each.result); };
    return std::ranges::stable_partition(statements, is_hoisted).begin();
  }

  const std::vector<Access>& parameters_;
  int step_;
  std::vector<bool> early_;
};

}  // namespace

std::vector<bool> PlaceDependencyWait(Function& function, int step) {
  WaitPlacer placer(function, step);
  Region& body = function.body;
  // A launch that ended without waiting would let the next one overtake the one before.
  if (!placer.Place(body)) body.push_back({.op = Op::kAwaitDependencies});
  const auto is_constant = [](const Statement& each) { return each.op == Op::kConstant; };
  body.insert(std::ranges::find_if_not(body, is_constant), {.op = Op::kReleaseDependents});
  return placer.early();
}

}  // namespace llmc::simt
