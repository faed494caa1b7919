#include "runtime/cuda/gemm.h"

#include <cublasLt.h>

#include <bit>
#include <utility>

#include "base/status.h"

// clang-format off
#define LLMC_CUBLASLT_FUNCTIONS(apply)        \
  apply(cublasLtCreate)                       \
  apply(cublasLtDestroy)                      \
  apply(cublasLtMatmul)                       \
  apply(cublasLtMatmulAlgoGetHeuristic)       \
  apply(cublasLtMatmulDescCreate)             \
  apply(cublasLtMatmulDescDestroy)            \
  apply(cublasLtMatmulDescSetAttribute)       \
  apply(cublasLtMatmulPreferenceCreate)       \
  apply(cublasLtMatmulPreferenceDestroy)      \
  apply(cublasLtMatmulPreferenceSetAttribute) \
  apply(cublasLtMatrixLayoutCreate)           \
  apply(cublasLtMatrixLayoutDestroy)
// clang-format on

namespace llmc {
namespace {

template <typename Handle>
using LtHandle = Owned<cublasStatus_t, Handle>;

struct CublasLt {
  LLMC_CUBLASLT_FUNCTIONS(LLMC_DECLARE_API_FUNCTION)
};

absl::Status BindCublasLt(CublasLt& api) {
  ASSIGN_OR_RETURN(const SharedLibrary library, SharedLibrary::Open("libcublasLt.so.13"));
  decltype(&cublasLtGetStatusString) describe = nullptr;
  RETURN_IF_ERROR(library.Bind("cublasLtGetStatusString", describe));
  LLMC_CUBLASLT_FUNCTIONS(LLMC_BIND_API_FUNCTION)
  return absl::OkStatus();
}

cudaDataType DataType(Encoding encoding) {
  if (encoding == Encoding::kF32) return CUDA_R_32F;
  return encoding == Encoding::kF16 ? CUDA_R_16F : CUDA_R_16BF;
}

void* AsPointer(CUdeviceptr address) { return std::bit_cast<void*>(address); }

// cuBLASLt is column-major, so it sees each of our matrices transposed, and is asked for
//
//   output (width x rows) = transpose(weights (depth x width)) * input (depth x rows)
struct Product {
  explicit Product(const CublasLt& api)
      : operation(api.cublasLtMatmulDescDestroy),
        weights(api.cublasLtMatrixLayoutDestroy),
        input(api.cublasLtMatrixLayoutDestroy),
        output(api.cublasLtMatrixLayoutDestroy) {}

  LtHandle<cublasLtMatmulDesc_t> operation;
  LtHandle<cublasLtMatrixLayout_t> weights;
  LtHandle<cublasLtMatrixLayout_t> input;
  LtHandle<cublasLtMatrixLayout_t> output;
};

class CublasLtGemm final : public Gemm {
 public:
  CublasLtGemm(const CudaDriver& driver, CublasLt api)
      : api_(std::move(api)), workspace_(driver.cuMemFree) {}

  absl::Status Start(const CudaDriver& driver) {
    RETURN_IF_ERROR(driver.Allocate(kGemmWorkspaceBytes, "cuBLASLt", workspace_));
    RETURN_IF_ERROR(api_.cublasLtCreate(library_.out()));
    RETURN_IF_ERROR(api_.cublasLtMatmulPreferenceCreate(preference_.out()));
    RETURN_IF_ERROR(Prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kGemmWorkspaceBytes));
    // Where the depth is split, a second kernel must add the f32 parts, so that runs repeat.
    return Prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
                  uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
  }

  absl::Status Enqueue(const GemmCall& call, int rows, const GemmOperands& operands,
                       CUstream stream) const override {
    ASSIGN_OR_RETURN(const Product product, Describe(call, rows));
    RETURN_IF_ERROR(SetEpilogue(product, call.epilogue, operands.bias));
    ASSIGN_OR_RETURN(const cublasLtMatmulAlgo_t algorithm, ChooseAlgorithm(product));
    const float alpha = 1;
    const float beta = 0;
    void* output = AsPointer(operands.output);
    return api_.cublasLtMatmul(library_.get(), product.operation.get(), &alpha,
                               AsPointer(operands.weights), product.weights.get(),
                               AsPointer(operands.input), product.input.get(), &beta, output,
                               product.output.get(), output, product.output.get(), &algorithm,
                               AsPointer(workspace_.get()), kGemmWorkspaceBytes, stream);
  }

 private:
  template <typename Value>
  absl::Status Prefer(cublasLtMatmulPreferenceAttributes_t attribute, Value value) {
    return api_.cublasLtMatmulPreferenceSetAttribute(preference_.get(), attribute, &value,
                                                     sizeof value);
  }

  template <typename Value>
  absl::Status Set(const Product& product, cublasLtMatmulDescAttributes_t attribute,
                   Value value) const {
    return api_.cublasLtMatmulDescSetAttribute(product.operation.get(), attribute,
                                               static_cast<const void*>(&value), sizeof value);
  }

  // A bias has the output's type, and a value for each of its rows as cuBLASLt sees them. The
  // heuristic looks at its address, so this comes first.
  absl::Status SetEpilogue(const Product& product, GemmEpilogue epilogue, CUdeviceptr bias) const {
    if (epilogue == GemmEpilogue::kNone) return absl::OkStatus();
    const uint32_t kind =
        epilogue == GemmEpilogue::kBias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_GELU_BIAS;
    RETURN_IF_ERROR(Set(product, CUBLASLT_MATMUL_DESC_EPILOGUE, kind));
    return Set(product, CUBLASLT_MATMUL_DESC_BIAS_POINTER, AsPointer(bias));
  }

  absl::StatusOr<Product> Describe(const GemmCall& call, int rows) const {
    Product product(api_);
    // Unlike its _FAST variants, this compute type does not narrow f32 factors.
    RETURN_IF_ERROR(
        api_.cublasLtMatmulDescCreate(product.operation.out(), CUBLAS_COMPUTE_32F, CUDA_R_32F));
    RETURN_IF_ERROR(Set(product, CUBLASLT_MATMUL_DESC_TRANSA, int32_t{CUBLAS_OP_T}));

    const cudaDataType type = DataType(static_cast<Encoding>(call.encoding));
    const auto& create_layout = api_.cublasLtMatrixLayoutCreate;
    RETURN_IF_ERROR(create_layout(product.weights.out(), type, call.depth, call.width, call.depth));
    RETURN_IF_ERROR(create_layout(product.input.out(), type, call.depth, rows, call.depth));
    RETURN_IF_ERROR(create_layout(product.output.out(), CUDA_R_32F, call.width, rows, call.width));
    return product;
  }

  // The heuristic assumes addresses that are multiples of 256, as every buffer's is.
  absl::StatusOr<cublasLtMatmulAlgo_t> ChooseAlgorithm(const Product& product) const {
    cublasLtMatmulHeuristicResult_t best{};
    int found = 0;
    RETURN_IF_ERROR(api_.cublasLtMatmulAlgoGetHeuristic(
        library_.get(), product.operation.get(), product.weights.get(), product.input.get(),
        product.output.get(), product.output.get(), preference_.get(), 1, &best, &found));
    if (found == 0 || best.state != CUBLAS_STATUS_SUCCESS) {
      return Unsupported("cuBLASLt has no algorithm for this product");
    }
    return best.algo;
  }

  CublasLt api_;
  DriverHandle<CUdeviceptr> workspace_;
  LtHandle<cublasLtHandle_t> library_{api_.cublasLtDestroy};
  LtHandle<cublasLtMatmulPreference_t> preference_{api_.cublasLtMatmulPreferenceDestroy};
};

}  // namespace

absl::StatusOr<std::unique_ptr<Gemm>> Gemm::Create(const CudaDriver& driver) {
  CublasLt api;
  if (const absl::Status bound = BindCublasLt(api); !bound.ok()) {
    return absl::UnavailableError(
        absl::StrCat("cannot load cuBLASLt: ", bound.message(),
                     "\nInstall CUDA 13's cuBLAS, or add its folder to LD_LIBRARY_PATH."));
  }
  auto gemm = std::make_unique<CublasLtGemm>(driver, std::move(api));
  RETURN_IF_ERROR(gemm->Start(driver));
  return gemm;
}

}  // namespace llmc
