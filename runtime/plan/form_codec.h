// Lets FlatBuffers' object types hold a WeightForm directly.
#pragma once

#include "weights/form.h"

namespace llmc::schema {
struct Form;
}

namespace flatbuffers {
llmc::schema::Form Pack(const llmc::WeightForm& form);
llmc::WeightForm UnPack(const llmc::schema::Form& form);
}  // namespace flatbuffers
