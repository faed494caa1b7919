#include "runtime/vulkan/api.h"

#include <utility>

#include "base/shared_library.h"
#include "base/status.h"

namespace llmc::vulkan {
namespace {

absl::StatusOr<PFN_vkGetInstanceProcAddr> OpenLoader(const std::string& name) {
  const absl::StatusOr<SharedLibrary> loader = SharedLibrary::Open(name);
  if (!loader.ok()) {
    return absl::NotFoundError(absl::StrCat("the Vulkan loader is missing (",
                                            loader.status().message(),
                                            "); install it, or compile for another target"));
  }
  PFN_vkGetInstanceProcAddr find = nullptr;
  RETURN_IF_ERROR(loader->Bind("vkGetInstanceProcAddr", find));
  return find;
}

}  // namespace

absl::StatusOr<Instance> CreateInstance(const std::string& loader_name) {
  ASSIGN_OR_RETURN(const PFN_vkGetInstanceProcAddr find, OpenLoader(loader_name));
  const auto create = reinterpret_cast<PFN_vkCreateInstance>(find(nullptr, "vkCreateInstance"));
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .pApplicationName = "llmc",
                                      .apiVersion = kApiVersion};
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                  .pApplicationInfo = &application};
  VkInstance handle = nullptr;
  const VkResult result = create(&info, nullptr, &handle);
  if (result == VK_ERROR_INCOMPATIBLE_DRIVER) {
    return absl::NotFoundError(
        "no Vulkan driver was found; install the GPU's, or name its manifest in VK_DRIVER_FILES");
  }
  RETURN_IF_ERROR(Check(result, "start"));

  Api api;
#define LLMC_FIND(name) api.name = reinterpret_cast<PFN_##name>(find(handle, #name));
  LLMC_VULKAN_FUNCTIONS(LLMC_FIND)
#undef LLMC_FIND
  const auto destroy = api.vkDestroyInstance;
  return Instance{api, {handle, [destroy](VkInstance owned) { destroy(owned, nullptr); }}};
}

absl::StatusOr<const Instance*> SharedInstance() {
  // Never destroyed: at exit, a driver may already have torn itself down.
  static const auto& instance = *new absl::StatusOr<Instance>(CreateInstance("libvulkan.so.1"));
  if (!instance.ok()) return instance.status();
  return &*instance;
}

absl::Status Check(VkResult result, std::string_view action) {
  if (result == VK_SUCCESS) return absl::OkStatus();
  const std::string failure = absl::StrCat("Vulkan could not ", action, ": ");
  switch (result) {
    case VK_ERROR_OUT_OF_HOST_MEMORY:
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
      return absl::ResourceExhaustedError(
          failure + "not enough memory; lower the context with -c, or use a smaller model");
    case VK_ERROR_DEVICE_LOST:
      return absl::InternalError(failure + "the driver reset the device; see the system log");
    default:
      return absl::InternalError(absl::StrCat(failure, "the driver returned VkResult ", result));
  }
}

}  // namespace llmc::vulkan
