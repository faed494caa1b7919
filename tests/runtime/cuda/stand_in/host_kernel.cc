#include "tests/runtime/cuda/stand_in/host_kernel.h"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>

#include "absl/strings/str_replace.h"
#include "base/mapped_file.h"
#include "base/shared_library.h"
#include "base/status.h"

namespace llmc::stand_in {
namespace {

// Kernels spend their time in the twin's functions, so optimizing them would only slow the compile.
constexpr char kCompileCommand[] =
    "'" LLMC_HOST_COMPILER
    "' -std=c++17 -O0 -w -pipe -shared -fPIC -nostdlib -fno-exceptions "
    "-fno-asynchronous-unwind-tables -fno-stack-protector -x c++ - -o ";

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

absl::StatusOr<Entry> CompileForHost(const std::string& name, const std::string& source) {
  ASSIGN_OR_RETURN(const auto prelude, MappedFile::Open(StandInDirectory() / "host_prelude.h"));
  // Without its name, a kernel is the same in every plan that has it.
  const std::string nameless = absl::StrReplaceAll(source, {{" " + name + "(", " Kernel("}});
  const std::string text =
      absl::StrCat(prelude->text(), "using namespace llmc::stand_in;\n#line 1\n", nameless,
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
