// The in-memory types of model.fbs, which documents them.
#pragma once

#include "schema/model_generated.h"

namespace llmc {

using ModelInfo = schema::ModelInfoT;
using SamplingDefaults = schema::SamplingDefaultsT;

}  // namespace llmc
