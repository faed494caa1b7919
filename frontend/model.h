#pragma once

#include <memory>

#include "ir/graph.h"
#include "ir/weight_table.h"
#include "runtime/plan/model_info.h"
#include "schema/tokenizer_generated.h"

namespace llmc {

// Everything that compiling needs, whichever container it came from.
struct Model {
  ModelInfo info;
  std::unique_ptr<schema::TokenizerT> tokenizer;  // Null where the model came without one.
  ir::Graph graph;
  ir::WeightTable weights;
};

}  // namespace llmc
