// The stand-in's cuBLASLt: D = epilogue(alpha op(A) op(B) + beta C), with column-major matrices,
// written from NVIDIA's description and with no knowledge of how llmc calls it.
#include <cublasLt.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <numbers>

#include "base/float16.h"
#include "tests/runtime/cuda/stand_in/device_memory.h"
#include "tests/runtime/cuda/stand_in/state.h"
#include "tests/runtime/cuda/stand_in/stream.h"

#define LT_REQUIRE(condition, error)          \
  if (const bool holds = (condition); !holds) \
  return (Refuse(CUDA_ERROR_INVALID_VALUE, "expected " #condition), error)

namespace llmc::stand_in {
namespace {

// What the heuristic takes for granted unless it is told otherwise, and what the workspace needs.
constexpr uint64_t kAlignment = 256;
constexpr uint64_t kAlgorithmMark = 0x616c676f;

struct Library {};

struct Layout {
  int value_bytes() const { return type == CUDA_R_32F ? 4 : 2; }
  uint64_t bytes() const { return ((columns - 1) * leading_dimension + rows) * value_bytes(); }
  bool operator==(const Layout&) const = default;

  cudaDataType type;
  int64_t rows;
  int64_t columns;
  int64_t leading_dimension;
};

struct Operation {
  int32_t a = CUBLAS_OP_N;
  int32_t b = CUBLAS_OP_N;
  uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  const void* bias = nullptr;
};

struct Preference {
  uint64_t workspace_bytes = 0;
  uint32_t reduction_schemes = CUBLASLT_REDUCTION_SCHEME_MASK;
};

// A matrix as an operation sees it: perhaps transposed.
struct View {
  int64_t rows() const { return transposed ? layout.columns : layout.rows; }
  int64_t columns() const { return transposed ? layout.rows : layout.columns; }

  uint8_t* Address(int64_t row, int64_t column) const {
    if (transposed) std::swap(row, column);
    return data + (row + column * layout.leading_dimension) * layout.value_bytes();
  }

  float operator()(int64_t row, int64_t column) const {
    const uint8_t* address = Address(row, column);
    if (layout.type == CUDA_R_32F) return *reinterpret_cast<const float*>(address);
    const uint16_t bits = *reinterpret_cast<const uint16_t*>(address);
    return layout.type == CUDA_R_16F ? F16ToFloat(bits) : Bf16ToFloat(bits);
  }

  Layout layout;
  bool transposed = false;
  uint8_t* data = nullptr;
};

struct Product {
  View a, b, c, d;
};

// The bias is a column of D's type, and comes before the activation.
struct Epilogue {
  float operator()(float x, int64_t row) const {
    if (bias != nullptr) x += bias[row];
    if (!gelu) return x;
    return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
  }

  const float* bias = nullptr;
  bool gelu = false;
};

void Multiply(const Product& product, const Epilogue& epilogue, float alpha, float beta) {
  const auto& [a, b, c, d] = product;
  const int64_t height = d.rows();
  std::vector<float> sums(height * d.columns());
  std::vector<float> a_column(height);
  for (int64_t k = 0; k < a.columns(); ++k) {
    for (int64_t i = 0; i < height; ++i) a_column[i] = a(i, k);
    for (int64_t j = 0; j < d.columns(); ++j) {
      const float factor = b(k, j);
      for (int64_t i = 0; i < height; ++i) sums[j * height + i] += a_column[i] * factor;
    }
  }
  for (int64_t j = 0; j < d.columns(); ++j) {
    for (int64_t i = 0; i < height; ++i) {
      const float value =
          epilogue(alpha * sums[j * height + i] + (beta == 0 ? 0 : beta * c(i, j)), i);
      std::memcpy(d.Address(i, j), &value, sizeof value);
    }
  }
}

// Checks the handles and shapes of a product, and describes all of it but its data.
cublasStatus_t Describe(const void* library, const void* operation_handle, const void* a_handle,
                        const void* b_handle, const void* c_handle, const void* d_handle,
                        Product& product) {
  LT_REQUIRE(CheckContext() == CUDA_SUCCESS && Find<Library>(library),
             CUBLAS_STATUS_NOT_INITIALIZED);
  const Operation* operation = Find<Operation>(operation_handle);
  LT_REQUIRE(operation && Find<Layout>(a_handle) && Find<Layout>(b_handle) &&
                 Find<Layout>(c_handle) && Find<Layout>(d_handle),
             CUBLAS_STATUS_INVALID_VALUE);
  product = {{*Find<Layout>(a_handle), operation->a != CUBLAS_OP_N},
             {*Find<Layout>(b_handle), operation->b != CUBLAS_OP_N},
             {*Find<Layout>(c_handle)},
             {*Find<Layout>(d_handle)}};
  const auto& [a, b, c, d] = product;
  LT_REQUIRE(a.columns() == b.rows(), CUBLAS_STATUS_INVALID_VALUE);
  LT_REQUIRE(d.rows() == a.rows() && d.columns() == b.columns(), CUBLAS_STATUS_INVALID_VALUE);
  LT_REQUIRE(a.layout.type == b.layout.type, CUBLAS_STATUS_NOT_SUPPORTED);
  LT_REQUIRE(c.layout == d.layout && d.layout.type == CUDA_R_32F, CUBLAS_STATUS_NOT_SUPPORTED);
  if (operation->epilogue == CUBLASLT_EPILOGUE_DEFAULT) return CUBLAS_STATUS_SUCCESS;
  LT_REQUIRE(operation->epilogue == CUBLASLT_EPILOGUE_BIAS ||
                 operation->epilogue == CUBLASLT_EPILOGUE_GELU_BIAS,
             CUBLAS_STATUS_NOT_SUPPORTED);
  // The heuristic too needs the address, for its alignment.
  LT_REQUIRE(operation->bias != nullptr, CUBLAS_STATUS_INVALID_VALUE);
  return CUBLAS_STATUS_SUCCESS;
}

// Returns null unless the range is aligned and in device memory.
uint8_t* AlignedRange(const void* pointer, uint64_t bytes) {
  const auto address = std::bit_cast<CUdeviceptr>(pointer);
  return address % kAlignment == 0 ? Translate(address, bytes) : nullptr;
}

bool Locate(View& view, const void* pointer) {
  view.data = AlignedRange(pointer, view.layout.bytes());
  return view.data != nullptr;
}

bool Locate(Epilogue& epilogue, const Operation& operation, int64_t rows) {
  if (operation.epilogue == CUBLASLT_EPILOGUE_DEFAULT) return true;
  epilogue.gelu = operation.epilogue == CUBLASLT_EPILOGUE_GELU_BIAS;
  epilogue.bias = reinterpret_cast<float*>(AlignedRange(operation.bias, rows * sizeof(float)));
  return epilogue.bias != nullptr;
}

template <typename T, typename Handle>
cublasStatus_t Make(T object, Handle* handle) {
  *handle = reinterpret_cast<Handle>(Create(object));
  return CUBLAS_STATUS_SUCCESS;
}

template <typename T>
cublasStatus_t Release(const void* handle) {
  LT_REQUIRE(Destroy<T>(handle), CUBLAS_STATUS_INVALID_VALUE);
  return CUBLAS_STATUS_SUCCESS;
}

template <typename T>
cublasStatus_t Set(T& attribute, const void* value, size_t size) {
  LT_REQUIRE(value != nullptr && size == sizeof(T), CUBLAS_STATUS_INVALID_VALUE);
  std::memcpy(static_cast<void*>(&attribute), value, size);
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): cublasLt.h has its own style.
extern "C" {

const char* cublasLtGetStatusString(cublasStatus_t /*status*/) { return LastError(); }

cublasStatus_t cublasLtCreate(cublasLtHandle_t* library) {
  LT_REQUIRE(CheckContext() == CUDA_SUCCESS, CUBLAS_STATUS_NOT_INITIALIZED);
  return Make(Library{}, library);
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t library) { return Release<Library>(library); }

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type,
                                          uint64_t rows, uint64_t columns, int64_t leading) {
  LT_REQUIRE(type == CUDA_R_32F || type == CUDA_R_16F || type == CUDA_R_16BF,
             CUBLAS_STATUS_NOT_SUPPORTED);
  LT_REQUIRE(rows > 0 && columns > 0 && leading >= rows, CUBLAS_STATUS_INVALID_VALUE);
  return Make(Layout{type, static_cast<int64_t>(rows), static_cast<int64_t>(columns), leading},
              layout);
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) {
  return Release<Layout>(layout);
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* operation,
                                        cublasComputeType_t compute_type, cudaDataType scale_type) {
  LT_REQUIRE(compute_type == CUBLAS_COMPUTE_32F && scale_type == CUDA_R_32F,
             CUBLAS_STATUS_NOT_SUPPORTED);
  return Make(Operation{}, operation);
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t handle,
                                              cublasLtMatmulDescAttributes_t attribute,
                                              const void* value, size_t size) {
  Operation* operation = Find<Operation>(handle);
  LT_REQUIRE(operation, CUBLAS_STATUS_INVALID_VALUE);
  if (attribute == CUBLASLT_MATMUL_DESC_TRANSA) return Set(operation->a, value, size);
  if (attribute == CUBLASLT_MATMUL_DESC_EPILOGUE) return Set(operation->epilogue, value, size);
  if (attribute == CUBLASLT_MATMUL_DESC_BIAS_POINTER) return Set(operation->bias, value, size);
  LT_REQUIRE(attribute == CUBLASLT_MATMUL_DESC_TRANSB, CUBLAS_STATUS_NOT_SUPPORTED);
  return Set(operation->b, value, size);
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t operation) {
  return Release<Operation>(operation);
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* preference) {
  return Make(Preference{}, preference);
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t handle,
                                                    cublasLtMatmulPreferenceAttributes_t attribute,
                                                    const void* value, size_t size) {
  Preference* preference = Find<Preference>(handle);
  LT_REQUIRE(preference, CUBLAS_STATUS_INVALID_VALUE);
  if (attribute == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES) {
    return Set(preference->workspace_bytes, value, size);
  }
  LT_REQUIRE(attribute == CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, CUBLAS_STATUS_NOT_SUPPORTED);
  return Set(preference->reduction_schemes, value, size);
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t preference) {
  return Release<Preference>(preference);
}

// Its one algorithm asks for all the workspace that it is offered.
cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t library,
                                              cublasLtMatmulDesc_t operation,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t handle, int requested,
                                              cublasLtMatmulHeuristicResult_t* results,
                                              int* found) {
  Product product;
  if (const cublasStatus_t error = Describe(library, operation, a, b, c, d, product)) return error;
  const Preference* preference = Find<Preference>(handle);
  LT_REQUIRE(preference && requested > 0, CUBLAS_STATUS_INVALID_VALUE);
  LT_REQUIRE((preference->reduction_schemes & ~CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE) == 0,
             CUBLAS_STATUS_NOT_SUPPORTED);
  results[0] = {.algo = {{kAlgorithmMark, preference->workspace_bytes}},
                .workspaceSize = preference->workspace_bytes,
                .state = CUBLAS_STATUS_SUCCESS};
  *found = 1;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t library, cublasLtMatmulDesc_t operation,
                              const void* alpha, const void* a_data, cublasLtMatrixLayout_t a,
                              const void* b_data, cublasLtMatrixLayout_t b, const void* beta,
                              const void* c_data, cublasLtMatrixLayout_t c, void* d_data,
                              cublasLtMatrixLayout_t d, const cublasLtMatmulAlgo_t* algorithm,
                              void* workspace, size_t workspace_bytes, cudaStream_t stream) {
  Product product;
  if (const cublasStatus_t error = Describe(library, operation, a, b, c, d, product)) return error;
  LT_REQUIRE(algorithm && algorithm->data[0] == kAlgorithmMark, CUBLAS_STATUS_INVALID_VALUE);
  LT_REQUIRE(workspace_bytes >= algorithm->data[1] && AlignedRange(workspace, workspace_bytes),
             CUBLAS_STATUS_INVALID_VALUE);
  LT_REQUIRE(Locate(product.a, a_data) && Locate(product.b, b_data), CUBLAS_STATUS_INVALID_VALUE);
  LT_REQUIRE(Locate(product.c, c_data) && Locate(product.d, d_data), CUBLAS_STATUS_INVALID_VALUE);
  Epilogue epilogue;
  LT_REQUIRE(Locate(epilogue, *Find<Operation>(operation), product.d.rows()),
             CUBLAS_STATUS_INVALID_VALUE);
  LT_REQUIRE(Find<CUstream_st>(stream), CUBLAS_STATUS_INVALID_VALUE);
  stream->Enqueue({std::bind_front(Multiply, product, epilogue, *static_cast<const float*>(alpha),
                                   *static_cast<const float*>(beta))});
  return CUBLAS_STATUS_SUCCESS;
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace llmc::stand_in
