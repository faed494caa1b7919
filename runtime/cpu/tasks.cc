#include "runtime/cpu/tasks.h"

#include <algorithm>
#include <cmath>

#include "runtime/cpu/evaluator.h"
#include "runtime/cpu/row_decoder.h"

namespace llmc::cpu {
namespace {

void RunNorm(const NormTask& task, const Invocation& invocation) {
  const int64_t width = task.prologue->width;
  invocation.pool.ParallelFor(invocation.rows, [&](int row, int thread) {
    std::copy_n(EvaluatePrologue(*task.prologue, row, invocation, thread), width,
                invocation.Operand<float>(task.output) + row * width);
  });
}

void RunMap(const MapTask& task, const Invocation& invocation) {
  const int64_t width = int64_t{task.width} * (task.per_context ? invocation.step.context : 1);
  invocation.pool.ParallelFor(invocation.rows, [&](int row, int thread) {
    Evaluator(task.expression, width, invocation, thread).EvaluateRow(row);
  });
}

const int32_t* IndicesOf(const Step& step, StepIndex index) {
  return index == StepIndex::kTokens      ? step.tokens
         : index == StepIndex::kPositions ? step.positions
                                          : step.output_rows;
}

void RunLookup(const LookupTask& task, const Invocation& invocation) {
  const Matrix& matrix = *task.matrix;
  const int32_t* indices = IndicesOf(invocation.step, task.index);
  invocation.pool.ParallelFor(invocation.rows, [&](int row, int /*thread*/) {
    DecodePackedRow(matrix, invocation.Operand<uint8_t>(matrix.operand), indices[row],
                    invocation.Operand<float>(task.output) + int64_t{row} * matrix.columns);
  });
}

void RunSelectRows(const SelectRowsTask& task, const Invocation& invocation) {
  const int64_t width = task.width;
  const int32_t* indices = IndicesOf(invocation.step, task.index);
  invocation.pool.ParallelFor(invocation.rows, [&](int row, int /*thread*/) {
    std::copy_n(invocation.Operand<float>(task.input) + indices[row] * width, width,
                invocation.Operand<float>(task.output) + row * width);
  });
}

void RunRotation(const RotationTask& task, const Invocation& invocation) {
  const float* frequencies = invocation.Operand<float>(task.frequencies);
  invocation.pool.ParallelFor(invocation.rows, [&](int row, int /*thread*/) {
    float* out = invocation.Operand<float>(task.output) + row * 2 * task.pairs;
    for (int pair = 0; pair < task.pairs; ++pair) {
      const float angle = static_cast<float>(invocation.step.positions[row]) * frequencies[pair];
      out[2 * pair] = std::cos(angle);
      out[2 * pair + 1] = std::sin(angle);
    }
  });
}

void RunSoftmax(const SoftmaxTask& task, const Invocation& invocation) {
  const int context = invocation.step.context;
  const int64_t width = int64_t{task.heads} * context;
  invocation.pool.ParallelFor(invocation.rows, [&](int row, int thread) {
    float* out = invocation.Operand<float>(task.output) + row * width;
    Evaluator(task.expression, width, invocation, thread).EvaluateRow(row, task.result, out);
    for (int64_t first = 0; first < width; first += context) {
      GetElementwiseKernels().softmax(out + first, context);
    }
  });
}

}  // namespace

void RunTask(const Task& task, const Invocation& invocation) {
  switch (task.type) {
    case TaskKind::MatmulTask:
      return RunMatmul(*task.AsMatmulTask(), invocation);
    case TaskKind::NormTask:
      return RunNorm(*task.AsNormTask(), invocation);
    case TaskKind::MapTask:
      return RunMap(*task.AsMapTask(), invocation);
    case TaskKind::LookupTask:
      return RunLookup(*task.AsLookupTask(), invocation);
    case TaskKind::SelectRowsTask:
      return RunSelectRows(*task.AsSelectRowsTask(), invocation);
    case TaskKind::RotationTask:
      return RunRotation(*task.AsRotationTask(), invocation);
    case TaskKind::AttentionTask:
      return RunAttention(*task.AsAttentionTask(), invocation);
    case TaskKind::ScoresTask:
      return RunScores(*task.AsScoresTask(), invocation);
    case TaskKind::SoftmaxTask:
      return RunSoftmax(*task.AsSoftmaxTask(), invocation);
    case TaskKind::MixTask:
      return RunMix(*task.AsMixTask(), invocation);
    case TaskKind::SampleTask:
    case TaskKind::NONE:
      return;
  }
}

}  // namespace llmc::cpu
