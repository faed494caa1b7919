// Loads and stores through the device addresses that a kernel is given.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "codegen/kernel/ir.h"
#include "codegen/spirv/module.h"

namespace llmc::spirv {

// 4 * (index + constant) bytes into a parameter.
struct Address {
  int parameter;
  Id index;
  int32_t constant;
};

class GlobalMemory {
 public:
  // Emits the code that fetches the parameters, as vulkan::PushConstants lays them out.
  GlobalMemory(Module& module, const std::vector<simt::Access>& parameters);

  Id Load(const Address& address, simt::Type type);
  void Store(const Address& address, simt::Type type, Id value);

 private:
  Id DeclarePushConstants();
  Id DeclareBlock(Id member, bool writable);
  Id Offset(Id address, int64_t bytes);
  Id Constant64(int64_t value);
  Id PointerAt(Id address, Id type, bool writable);
  Id PointerTo(const Address& address, simt::Type type);

  Module& module_;
  const std::vector<simt::Access>& accesses_;
  Id address_type_;
  std::vector<Id> bases_;
  absl::flat_hash_map<std::pair<Id, bool>, Id> blocks_;
};

}  // namespace llmc::spirv
