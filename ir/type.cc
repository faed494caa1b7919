#include "ir/type.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace llmc::ir {
namespace {

void AppendDim(std::string* out, Dim dim) {
  absl::StrAppend(out, dim == kTokens    ? "T"
                       : dim == kOutputs ? "R"
                       : dim == kContext ? "C"
                                         : absl::StrCat(dim));
}

}  // namespace

std::string ToString(const Type& type) {
  const std::string shape = absl::StrCat("[", absl::StrJoin(type.shape, ",", AppendDim), "]");
  switch (type.kind) {
    case Kind::kFloat:
      return "f32" + shape;
    case Kind::kIndex:
      return "i32" + shape;
    case Kind::kWeight:
      return absl::StrCat("weight<", FormName(type.form), ">", shape);
    case Kind::kCache:
      return "cache" + shape;
  }
  return "";
}

}  // namespace llmc::ir
