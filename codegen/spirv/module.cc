#include "codegen/spirv/module.h"

#include <cstring>
#include <initializer_list>

namespace llmc::spirv {
namespace {

constexpr uint32_t kVersion = 0x00010600;  // 1.6, which Vulkan 1.3 takes.

void Extend(Words& words, Operands more) { words.insert(words.end(), more.begin(), more.end()); }

// Appends an instruction whose operands are the parts, end to end.
void Append(Words& section, spv::Op op, std::initializer_list<Operands> parts) {
  const size_t start = section.size();
  section.push_back(op);
  for (const Operands part : parts) Extend(section, part);
  section[start] |= (section.size() - start) << spv::WordCountShift;
}

Words LiteralString(std::string_view text) {
  Words words(text.size() / sizeof(uint32_t) + 1);  // With room for the closing zero.
  std::memcpy(words.data(), text.data(), text.size());
  return words;
}

}  // namespace

void Module::AddExecutionMode(spv::ExecutionMode mode, Operands literals) {
  Append(execution_modes_, spv::OpExecutionMode, {{entry_point_, mode}, literals});
}

void Module::Annotate(spv::Op op, Operands operands) { Append(annotations_, op, {operands}); }

Id Module::Type(spv::Op op, Operands operands) { return Intern(op, {}, operands); }

Id Module::Constant(spv::Op op, Id type, Operands literals) { return Intern(op, {type}, literals); }

Id Module::DistinctType(spv::Op op, Operands operands) {
  const Id id = NewId();
  Append(declarations_, op, {{id}, operands});
  return id;
}

Id Module::Intern(spv::Op op, Operands before_id, Operands after_id) {
  Words key;
  Append(key, op, {before_id, after_id});
  Id& id = interned_[key];
  if (id == 0) {
    id = NewId();
    Append(declarations_, op, {before_id, {id}, after_id});
  }
  return id;
}

Id Module::PointerType(spv::StorageClass storage, Id pointee) {
  return Type(spv::OpTypePointer, {storage, pointee});
}

Id Module::Variable(spv::StorageClass storage, Id type) {
  const Id pointer = PointerType(storage, type);
  if (storage == spv::StorageClassFunction) return Compute(spv::OpVariable, pointer, {storage});
  const Id id = global_variables_.emplace_back(NewId());
  Append(declarations_, spv::OpVariable, {{pointer, id, storage}});
  return id;
}

void Module::Do(spv::Op op, Operands operands) { Append(code_, op, {operands}); }

Id Module::Compute(spv::Op op, Id type, Operands operands) {
  const Id id = NewId();
  Append(code_, op, {{type, id}, operands});
  return id;
}

Id Module::ComputeGlsl(uint32_t instruction, Id type, Operands operands) {
  const Id id = NewId();
  Append(code_, spv::OpExtInst, {{type, id, glsl_, instruction}, operands});
  return id;
}

void Module::StartBlock(Id label) {
  Do(spv::OpLabel, {label});
  current_block_ = label;
}

Words Module::Finish(std::string_view name) {
  const Id nothing = Type(spv::OpTypeVoid);
  const Id signature = Type(spv::OpTypeFunction, {nothing});

  Words words = {spv::MagicNumber, kVersion, /*generator=*/0, next_id_, /*schema=*/0};
  for (const spv::Capability capability : capabilities_) {
    Append(words, spv::OpCapability, {{capability}});
  }
  if (Has(spv::CapabilityCooperativeMatrixKHR)) {
    Append(words, spv::OpExtension, {LiteralString("SPV_KHR_cooperative_matrix")});
  }
  const spv::MemoryModel model =
      Has(spv::CapabilityVulkanMemoryModel) ? spv::MemoryModelVulkan : spv::MemoryModelGLSL450;
  Append(words, spv::OpExtInstImport, {{glsl_}, LiteralString("GLSL.std.450")});
  Append(words, spv::OpMemoryModel, {{spv::AddressingModelPhysicalStorageBuffer64, model}});
  Append(words, spv::OpEntryPoint,
         {{spv::ExecutionModelGLCompute, entry_point_}, LiteralString(name), global_variables_});
  Extend(words, execution_modes_);
  Extend(words, annotations_);
  Extend(words, declarations_);
  Append(words, spv::OpFunction,
         {{nothing, entry_point_, spv::FunctionControlMaskNone, signature}});
  Append(words, spv::OpLabel, {{first_block_}});
  Extend(words, code_);
  Append(words, spv::OpReturn, {});
  Append(words, spv::OpFunctionEnd, {});
  return words;
}

}  // namespace llmc::spirv
