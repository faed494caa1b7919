#include "runtime/plan/form_codec.h"

#include "runtime/plan/task.h"

namespace flatbuffers {

llmc::schema::Form Pack(const llmc::WeightForm& form) {
  return {static_cast<uint8_t>(form.encoding),
          form.code_bits,
          form.zero_point,
          form.group_scale_bits,
          form.group_size,
          form.block_size,
          form.has_min};
}

llmc::WeightForm UnPack(const llmc::schema::Form& form) {
  return {static_cast<llmc::Encoding>(form.encoding()),
          form.code_bits(),
          form.zero_point(),
          form.group_scale_bits(),
          form.group_size(),
          form.block_size(),
          form.has_min()};
}

}  // namespace flatbuffers
