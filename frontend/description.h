// What a container says about a model, in terms that do not depend on the container.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/stored_tensor.h"
#include "runtime/plan/model_info.h"

namespace llmc {

struct Family;

// Slows the long wavelengths by `factor`, keeps the short ones, and blends those between.
struct Llama3Scaling {
  float factor;
  float low_frequency_factor;
  float high_frequency_factor;
  int64_t original_context;
};

struct RopeSettings {
  float base = 10000;
  float linear_factor = 1;
  std::optional<Llama3Scaling> llama3;
};

struct Hyperparameters {
  int64_t vocabulary = 0;
  int64_t context = 0;
  int64_t layers = 0;
  int64_t width = 0;
  int64_t ffn_width = 0;
  int64_t heads = 0;
  int64_t kv_heads = 0;
  int64_t head_size = 0;
  float norm_epsilon = 0;
  bool tied_output = false;
  RopeSettings rope;
};

// How a stored tensor differs from the canonical one, which is [outputs, inputs].
enum class Arrangement : uint8_t {
  kCanonical,
  kTransposed,
  // In each head, RoPE turns row i with row i + head_size / 2, and not with its neighbour.
  kRopeHalves,
};

struct TensorLocation {
  std::string key;
  Arrangement arrangement = Arrangement::kCanonical;
};

// Ordered, so that an error about one of several tensors always names the same one.
using StoredTensors = std::map<std::string, StoredTensor, std::less<>>;

struct Description {
  std::string path;
  std::string name;
  const Family* family = nullptr;
  Hyperparameters hyperparameters;
  // Only those that matter: a model that leaves one unused is refused.
  StoredTensors tensors;
  // Finds a tensor by its canonical name, which is GGUF's, as in "blk.3.attn_q.weight".
  std::function<TensorLocation(std::string_view name)> locate;
  std::vector<int64_t> end_tokens;
  SamplingDefaults sampling;
};

// Keys each tensor by its name, less `optional_prefix`.
absl::StatusOr<StoredTensors> KeyByName(std::vector<StoredTensor> tensors,
                                        std::string_view optional_prefix = "");

}  // namespace llmc
