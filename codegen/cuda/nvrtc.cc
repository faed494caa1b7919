#include "codegen/cuda/nvrtc.h"

#include <string_view>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/numbers.h"
#include "base/status.h"

namespace llmc {
namespace {

constexpr std::string_view kPrelude =
#include "cuda_prelude.inc"
    ;

// Fetches one of a program's outputs, each of which has a function for its size and one for itself.
absl::StatusOr<std::string> Fetch(nvrtcProgram program, const auto& get_size, const auto& get) {
  size_t size = 0;
  RETURN_IF_ERROR(get_size(program, &size));
  std::string output(size, '\0');
  RETURN_IF_ERROR(get(program, output.data()));
  return output;
}

// Reads a figure from the assembler's report, such as the 40 in "Used 40 registers".
absl::StatusOr<int> NumberBefore(std::string_view log, std::string_view words) {
  const size_t end = log.find(words);
  const std::string_view before = log.substr(0, end);
  int number = 0;
  if (end == std::string_view::npos ||
      !absl::SimpleAtoi(before.substr(before.rfind(' ') + 1), &number)) {
    return absl::InternalError(absl::StrCat("NVRTC did not report the", words));
  }
  return number;
}

Binary MakeBinary(BinaryKind kind, int architecture, std::string_view code) {
  Binary binary;
  binary.kind = kind;
  binary.variant = architecture;
  binary.code.assign(code.begin(), code.end());
  return binary;
}

absl::Status BindNvrtc(Nvrtc& api) {
  ASSIGN_OR_RETURN(const SharedLibrary library, SharedLibrary::Open("libnvrtc.so.13"));
  decltype(&nvrtcGetErrorString) describe = nullptr;
  RETURN_IF_ERROR(library.Bind("nvrtcGetErrorString", describe));
  LLMC_NVRTC_FUNCTIONS(LLMC_BIND_API_FUNCTION)
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Nvrtc> Nvrtc::Load() {
  Nvrtc nvrtc;
  const absl::Status bound = BindNvrtc(nvrtc);
  if (bound.ok()) return nvrtc;
  return absl::UnavailableError(
      absl::StrCat("cannot load NVRTC: ", bound.message(),
                   "\nInstall CUDA 13's NVRTC, or add its folder to LD_LIBRARY_PATH."));
}

absl::StatusOr<std::vector<int>> Nvrtc::Architectures() const {
  int count = 0;
  RETURN_IF_ERROR(nvrtcGetNumSupportedArchs(&count));
  std::vector<int> architectures(count);
  RETURN_IF_ERROR(nvrtcGetSupportedArchs(architectures.data()));
  return architectures;
}

absl::StatusOr<CompiledKernel> Nvrtc::Compile(const std::string& source, int architecture,
                                              int resident_blocks) const {
  const std::string text = absl::StrCat(kPrelude, "#line 1\n", source);
  nvrtcProgram program = nullptr;
  RETURN_IF_ERROR(nvrtcCreateProgram(&program, text.c_str(), "kernel.cu", 0, nullptr, nullptr));
  const absl::Cleanup destroy = [&] { nvrtcDestroyProgram(&program).IgnoreError(); };

  const std::string target = absl::StrCat("--gpu-architecture=sm_", architecture);
  std::vector options = {
      target.c_str(),
      "--ftz=true",
      "--minimal",  // Parses fewer built-in declarations.
      "--disable-warnings",
      "--ptxas-options=--verbose",
      "--no-cache",                 // The cache would start the driver, and skip the report.
      "--frandom-seed=0",           // The same source gives the same bytes.
      "--modify-stack-limit=false"  // The limit belongs to the process, not to this thread.
  };
  const std::string residency = absl::StrCat("--ptxas-options=--minnctapersm=", resident_blocks);
  if (resident_blocks > 0) options.push_back(residency.c_str());
  const absl::Status compiled = nvrtcCompileProgram(program, options.size(), options.data());
  ASSIGN_OR_RETURN(const std::string log,
                   Fetch(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog));
  if (!compiled.ok()) {
    return absl::InternalError(absl::StrCat(compiled.message(), "\n", log.c_str()));
  }

  ASSIGN_OR_RETURN(const std::string cubin, Fetch(program, nvrtcGetCUBINSize, nvrtcGetCUBIN));
  ASSIGN_OR_RETURN(std::string ptx, Fetch(program, nvrtcGetPTXSize, nvrtcGetPTX));
  ptx.pop_back();  // Its null character.
  CompiledKernel kernel{MakeBinary(BinaryKind::kCubin, architecture, cubin),
                        MakeBinary(BinaryKind::kPtx, architecture, ptx)};
  ASSIGN_OR_RETURN(kernel.cubin.registers, NumberBefore(log, " registers"));
  ASSIGN_OR_RETURN(kernel.cubin.spill_bytes, NumberBefore(log, " bytes spill stores"));
  return kernel;
}

}  // namespace llmc
