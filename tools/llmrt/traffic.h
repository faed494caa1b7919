// The bytes that a launch must move to and from memory, counting each once.
#pragma once

#include <cstdint>
#include <vector>

#include "runtime/plan/plan.h"
#include "runtime/plan/step.h"

namespace llmc {

class Traffic {
 public:
  explicit Traffic(const Plan& plan);

  uint64_t BytesOf(const Launch& launch, const Step& step) const;

 private:
  uint64_t BytesOf(const Argument& argument, const Launch& launch, const Step& step) const;

  const Plan& plan_;
  std::vector<bool> is_gemm_operand_;  // By buffer.
};

}  // namespace llmc
