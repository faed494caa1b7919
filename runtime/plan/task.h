// The in-memory types of task.fbs, which documents them.
#pragma once

#include <vector>

#include "schema/task_generated.h"

namespace llmc {

using schema::Norm;
using schema::Opcode;
using schema::StepIndex;
using TaskKind = schema::Task;

using Instruction = schema::InstructionT;
using Expression = std::vector<Instruction>;
using Prologue = schema::PrologueT;
using Matrix = schema::MatrixT;
using Segment = schema::SegmentT;
using Heads = schema::HeadsT;

using Task = schema::TaskUnion;
using MatmulTask = schema::MatmulTaskT;
using NormTask = schema::NormTaskT;
using MapTask = schema::MapTaskT;
using LookupTask = schema::LookupTaskT;
using SelectRowsTask = schema::SelectRowsTaskT;
using RotationTask = schema::RotationTaskT;
using AttentionTask = schema::AttentionTaskT;
using ScoresTask = schema::ScoresTaskT;
using SoftmaxTask = schema::SoftmaxTaskT;
using MixTask = schema::MixTaskT;
using SampleTask = schema::SampleTaskT;

inline constexpr int kStepOperand = 0;

// Head sizes are multiples of 8, so that a head's f16 values are whole 16-byte vectors.
inline constexpr int kHeadSizeMultiple = 8;
inline constexpr int kMaxHeadSize = 256;

}  // namespace llmc
