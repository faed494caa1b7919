// Cases small enough to work out on paper. Whole models meet transformers in the conformance suite.
#include "ir/evaluator.h"

#include <cmath>
#include <numbers>

#include "tests/support/random_model.h"
#include "tests/support/status.h"

namespace llmc::ir {
namespace {

auto IsNear(const std::vector<float>& expected) {
  return testing::Pointwise(testing::FloatNear(1e-5F), expected);
}

class EvaluatorTest : public testing::Test {
 protected:
  // Token i is row i of a table with two columns.
  Value Rows(const std::vector<float>& values) {
    return Lookup(b_.Weight(TensorFromValues(values, values.size() / 2, 2)), b_.graph().TokenIds());
  }
  Value Vector(const std::vector<float>& values) {
    return b_.Weight(TensorFromValues(values, 1, values.size()), /*is_vector=*/true);
  }
  std::vector<float> Evaluate(Value rows, const StepInputs& step = {{0}, {0}, {0}, {0}}) {
    const Value logits = b_.OutputRows(rows);
    const Model model = b_.Finish(logits);
    return Evaluator(model.graph, model.weights, /*context=*/4).Run(step);
  }

  RandomModelBuilder b_{2};
};

TEST_F(EvaluatorTest, MatmulUsesTheWeightsRows) {
  const Value weight = b_.Weight(TensorFromValues({1, 2, 3, 4}, 2, 2));
  EXPECT_THAT(Evaluate(Matmul(Rows({10, 1}), weight) + Vector({0, 100})), IsNear({12, 134}));
}

TEST_F(EvaluatorTest, RmsNorm) {
  EXPECT_THAT(Evaluate(RmsNorm(Rows({1, 7}), Vector({6, 12}), 11)), IsNear({1, 14}));
}

TEST_F(EvaluatorTest, LayerNorm) {
  EXPECT_THAT(Evaluate(LayerNorm(Rows({1, 7}), Vector({5, 10}), Vector({1, 2}), 16)),
              IsNear({-2, 8}));
}

TEST_F(EvaluatorTest, RopeTurnsAPairByPositionTimesFrequency) {
  const Value rotation = Rotation(b_.graph().Positions(), Vector({std::numbers::pi_v<float> / 6}));
  EXPECT_THAT(Evaluate(Rope(Rows({1, 2}), rotation), {{0}, {3}, {0}, {0}}), IsNear({-2, 1}));
}

TEST_F(EvaluatorTest, AttentionSeesOnlyThePastOfItsOwnSequence) {
  // Token 1 scores ln 3 against itself and 0 against token 0, and token 2 is another sequence.
  const Value queries = Rows({0, 0, std::log(3.0F) * std::sqrt(2.0F), 0, 1, 1});
  const Value mixed = b_.Attend(queries, Rows({0, 0, 1, 0, 9, 9}), Rows({4, 0, 0, 4, 7, 7}), 2);
  EXPECT_THAT(Evaluate(mixed, {{2, 0, 1}, {0, 0, 1}, {1, 0, 0}, {0, 1, 2}}),
              IsNear({7, 7, 4, 0, 1, 3}));
}

}  // namespace
}  // namespace llmc::ir
