// Runs each kind of task on a thread pool. None allocates memory, and no result depends on the
// number of threads.
#pragma once

#include "runtime/cpu/invocation.h"
#include "runtime/plan/task.h"

namespace llmc::cpu {

void RunTask(const Task& task, const Invocation& invocation);

void RunMatmul(const MatmulTask& task, const Invocation& invocation);
void RunAttention(const AttentionTask& task, const Invocation& invocation);
void RunScores(const ScoresTask& task, const Invocation& invocation);
void RunMix(const MixTask& task, const Invocation& invocation);

}  // namespace llmc::cpu
