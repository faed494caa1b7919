#pragma once

#include <string>

#include "runtime/plan/plan.h"

namespace llmc {

// Appends buffers and launches to a plan, and keeps the buffers' lifetimes up to date.
class PlanBuilder {
 public:
  explicit PlanBuilder(Plan& plan) : plan_(plan) {}

  // Returns the index of the buffer. Scratch is a buffer in Space::kArena like any other: it lives
  // from the first launch that names it to the last.
  int AddBuffer(std::string name, Space space, const BufferSize& size);
  // Gives the weight its place in the file. Returns the index of its buffer.
  int AddWeight(const std::string& name, const WeightLayout& layout);
  void AddLaunch(Launch launch);
  // Equal tasks have the same choices, which the plan lists once.
  void AddChoice(const Choice& choice);

 private:
  Plan& plan_;
};

}  // namespace llmc
