#include "tests/runtime/cuda/stand_in/host_kernel.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <sstream>
#include <vector>

#include "absl/strings/str_replace.h"
#include "base/mapped_file.h"
#include "base/shared_library.h"
#include "base/status.h"
#include "runtime/plan/plan_file.h"

namespace llmc::stand_in {
namespace {

// Kernels spend their time in the twin's functions, so optimizing them would only slow the compile.
constexpr char kCompileCommand[] =
    "'" LLMC_HOST_COMPILER
    "' -std=c++17 -O0 -w -pipe -shared -fPIC -nostdlib -fno-exceptions "
    "-fno-asynchronous-unwind-tables -fno-stack-protector -x c++ - -o ";

std::vector<const schema::Plan*> MappedPlans() {
  std::vector<const schema::Plan*> plans;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    // start-end permissions offset device inode path
    std::istringstream fields(line);
    void* start = nullptr;
    std::string end, permissions, offset, device, inode, path;
    fields >> start >> end >> permissions >> offset >> device >> inode >> path;
    const bool is_start_of_file = inode != "0" && std::stoull(offset, nullptr, 16) == 0;
    if (!is_start_of_file || !permissions.starts_with("r--") || path.starts_with("/dev/")) continue;
    const auto* preamble = static_cast<const PlanPreamble*>(start);
    if (!std::ranges::equal(preamble->magic, kPlanMagic)) continue;
    plans.push_back(
        schema::GetPlan(static_cast<char*>(start) + kWeightsOffset + preamble->weights_bytes));
  }
  return plans;
}

bool IsImageOf(const schema::Binary& binary, const uint8_t* image) {
  // The image has no length, so it must not be read past its first difference.
  const auto& code = *binary.code();
  if (std::mismatch(code.begin(), code.end(), image).first != code.end()) return false;
  return binary.kind() != BinaryKind::kPtx || image[code.size()] == 0;
}

absl::Status Compile(const std::string& text, const std::string& output) {
  // Tests that run side by side may compile the same kernel.
  const std::string partial = absl::StrCat(output, ".", getpid());
  const std::string command = absl::StrCat(kCompileCommand, "'", partial, "'");
  FILE* compiler = popen(command.c_str(), "w");  // NOLINT(bugprone-command-processor)
  if (compiler == nullptr) return absl::ErrnoToStatus(errno, command);
  std::fputs(text.c_str(), compiler);
  if (pclose(compiler) != 0) return absl::InternalError("the host compiler failed");
  std::filesystem::rename(partial, output);
  return absl::OkStatus();
}

}  // namespace

std::optional<KernelImage> IdentifyImage(const void* image) {
  for (const schema::Plan* plan : MappedPlans()) {
    if (plan->target() != Target::kCuda || plan->kernels() == nullptr) continue;
    for (const schema::Kernel* kernel : *plan->kernels()) {
      for (const schema::Binary* binary : *kernel->binaries()) {
        if (!IsImageOf(*binary, static_cast<const uint8_t*>(image))) continue;
        return KernelImage{kernel->name()->str(), kernel->source()->str(), kernel->threads(),
                           binary->kind() == BinaryKind::kPtx, binary->variant()};
      }
    }
  }
  return std::nullopt;
}

absl::StatusOr<Entry> CompileForHost(const KernelImage& kernel) {
  ASSIGN_OR_RETURN(const auto prelude, MappedFile::Open(StandInDirectory() / "host_prelude.h"));
  // Without its name, a kernel is the same in every plan that has it.
  const std::string source =
      absl::StrReplaceAll(kernel.source, {{" " + kernel.name + "(", " Kernel("}});
  const std::string text =
      absl::StrCat(prelude->text(), "using namespace llmc::stand_in;\n#line 1\n", source,
                   "extern \"C\" Entry GetEntry() { return MakeEntry<Kernel>(Kernel); }\n");

  const std::filesystem::path cache = StandInDirectory() / "kernels";
  const std::string path = cache / absl::StrCat(absl::Hex(std::hash<std::string>()(text)), ".so");
  if (!std::filesystem::exists(path)) {
    std::filesystem::create_directories(cache);
    RETURN_IF_ERROR(Compile(text, path));
  }
  // Lets the kernel see the twin's functions, which are in this library.
  dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
  ASSIGN_OR_RETURN(const SharedLibrary library, SharedLibrary::Open(path));
  Entry (*get_entry)() = nullptr;
  RETURN_IF_ERROR(library.Bind("GetEntry", get_entry));
  return get_entry();
}

std::filesystem::path StandInDirectory() {
  Dl_info library;
  dladdr(kCompileCommand, &library);
  return std::filesystem::absolute(library.dli_fname).parent_path();
}

}  // namespace llmc::stand_in
