// Runs each kind of task on a thread pool. No run allocates memory, and no result depends on the
// number of threads.
#pragma once

#include <vector>

#include "runtime/cpu/invocation.h"
#include "runtime/plan/task.h"

namespace llmc::cpu {

void RunTask(const Task& task, const Invocation& invocation);

// For each thread, the weights with which it starts a matmul of a few tokens.
std::vector<absl::Span<const uint8_t>> FirstWeightsOf(const MatmulTask& task,
                                                      absl::Span<void* const> operands,
                                                      const ThreadPool& pool);

void RunMatmul(const MatmulTask& task, const Invocation& invocation);
void RunAttention(const AttentionTask& task, const Invocation& invocation);
void RunScores(const ScoresTask& task, const Invocation& invocation);
void RunMix(const MixTask& task, const Invocation& invocation);

}  // namespace llmc::cpu
