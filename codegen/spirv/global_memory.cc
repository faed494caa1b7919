#include "codegen/spirv/global_memory.h"

#include "codegen/spirv/types.h"
#include "runtime/vulkan/kernel_interface.h"

namespace llmc::spirv {
namespace {

using vulkan::kPushedArguments;

constexpr uint32_t kAddressBytes = sizeof(uint64_t);

uint32_t SizeOf(simt::Type type) { return 4 * type.lanes; }

}  // namespace

GlobalMemory::GlobalMemory(Module& module, const std::vector<simt::Access>& parameters)
    : module_(module), accesses_(parameters), address_type_(IntType(module, 64)) {
  module_.Require(spv::CapabilityInt64);
  const Id push_constants = DeclarePushConstants();
  const auto pushed = [&](int index) {
    const Id pointer = module_.Compute(
        spv::OpAccessChain, module_.PointerType(spv::StorageClassPushConstant, address_type_),
        {push_constants, IntConstant(module_, 0), IntConstant(module_, index)});
    return module_.Compute(spv::OpLoad, address_type_, {pointer});
  };
  const auto further = [&](int index) {
    const Id address = Offset(pushed(kPushedArguments), index * kAddressBytes);
    return module_.Compute(spv::OpLoad, address_type_,
                           {PointerAt(address, address_type_, /*writable=*/false),
                            spv::MemoryAccessAlignedMask, kAddressBytes});
  };
  for (int index = 0; index < parameters.size(); ++index) {
    bases_.push_back(index < kPushedArguments ? pushed(index) : further(index - kPushedArguments));
  }
}

Id GlobalMemory::Load(const Address& address, simt::Type type) {
  return module_.Compute(spv::OpLoad, TypeOf(module_, type),
                         {PointerTo(address, type), spv::MemoryAccessAlignedMask, SizeOf(type)});
}

void GlobalMemory::Store(const Address& address, simt::Type type, Id value) {
  module_.Do(spv::OpStore,
             {PointerTo(address, type), value, spv::MemoryAccessAlignedMask, SizeOf(type)});
}

Id GlobalMemory::DeclarePushConstants() {
  const Id length = IntConstant(module_, sizeof(vulkan::PushConstants) / kAddressBytes);
  const Id array = module_.DistinctType(spv::OpTypeArray, {address_type_, length});
  module_.Annotate(spv::OpDecorate, {array, spv::DecorationArrayStride, kAddressBytes});
  return module_.Variable(spv::StorageClassPushConstant, DeclareBlock(array, /*writable=*/true));
}

Id GlobalMemory::DeclareBlock(Id member, bool writable) {
  Id& block = blocks_[{member, writable}];
  if (block != 0) return block;
  block = module_.DistinctType(spv::OpTypeStruct, {member});
  module_.Annotate(spv::OpDecorate, {block, spv::DecorationBlock});
  module_.Annotate(spv::OpMemberDecorate, {block, 0, spv::DecorationOffset, 0});
  if (!writable) module_.Annotate(spv::OpMemberDecorate, {block, 0, spv::DecorationNonWritable});
  return block;
}

Id GlobalMemory::Offset(Id address, int64_t bytes) {
  if (bytes == 0) return address;
  return module_.Compute(spv::OpIAdd, address_type_, {address, Constant64(bytes)});
}

Id GlobalMemory::Constant64(int64_t value) {
  return module_.Constant(spv::OpConstant, address_type_,
                          {static_cast<uint32_t>(value), static_cast<uint32_t>(value >> 32)});
}

// The value is reached through a block, since only a block's member can be marked read-only, which
// lets drivers reorder the load and use their scalar caches.
Id GlobalMemory::PointerAt(Id address, Id type, bool writable) {
  constexpr spv::StorageClass kStorage = spv::StorageClassPhysicalStorageBuffer;
  const Id block = module_.Compute(
      spv::OpConvertUToPtr, module_.PointerType(kStorage, DeclareBlock(type, writable)), {address});
  return module_.Compute(spv::OpAccessChain, module_.PointerType(kStorage, type),
                         {block, IntConstant(module_, 0)});
}

// The constant is added last, where drivers fold it into the instruction.
Id GlobalMemory::PointerTo(const Address& address, simt::Type type) {
  const Id words = module_.Compute(spv::OpSConvert, address_type_, {address.index});
  const Id bytes = module_.Compute(spv::OpIMul, address_type_, {words, Constant64(4)});
  const Id sum = module_.Compute(spv::OpIAdd, address_type_, {bases_[address.parameter], bytes});
  return PointerAt(Offset(sum, int64_t{4} * address.constant), TypeOf(module_, type),
                   accesses_[address.parameter] == simt::Access::kWrite);
}

}  // namespace llmc::spirv
