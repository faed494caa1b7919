#include "weights/form.h"

#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/status.h"

namespace llmc {
namespace {

bool IsImplemented(const WeightForm& form) {
  if (!form.coded()) return form == kF32Form || form == kF16Form || form == kBf16Form;
  const bool codes_fit = form.code_bits == 8 ? form.zero_point == 0
                                             : form.code_bits >= 4 && form.code_bits <= 6 &&
                                                   form.zero_point < (1 << form.code_bits);
  if (!codes_fit) return false;
  if (form.group_scale_bits == 0) return form.group_size == 32 && form.block_size == 32;
  // A block's group scales and minimums are 16 fields, which fill whole words in every plane.
  return (form.group_scale_bits == 6 || form.group_scale_bits == 8) && form.block_size == 256 &&
         form.group_size == (form.has_min ? 32 : 16);
}

}  // namespace

absl::Status CheckForm(const WeightForm& form) {
  if (IsImplemented(form)) return absl::OkStatus();
  return Unsupported("the weight form ", FormName(form), " is not supported");
}

std::string FormName(const WeightForm& form) {
  if (form == kF32Form) return "f32";
  if (form == kF16Form) return "f16";
  if (form == kBf16Form) return "bf16";
  std::string name =
      absl::StrCat("c", form.code_bits, "_z", form.zero_point, "_g", form.group_size);
  if (form.group_scale_bits != 0) {
    absl::StrAppend(&name, "_s", form.group_scale_bits, "_b", form.block_size);
  }
  return form.has_min ? name + "_min" : name;
}

absl::StatusOr<WeightForm> ParseForm(std::string_view name) {
  for (const WeightForm& dense : {kF32Form, kF16Form, kBf16Form}) {
    if (name == FormName(dense)) return dense;
  }
  const std::vector<std::string_view> parts = absl::StrSplit(name, '_', absl::SkipEmpty());
  const auto number = [&](size_t part, int absent) {
    int value = 0;
    return part < parts.size() && absl::SimpleAtoi(parts[part].substr(1), &value) ? value : absent;
  };
  const WeightForm form{.encoding = Encoding::kCodes,
                        .code_bits = static_cast<uint8_t>(number(0, 0)),
                        .zero_point = static_cast<uint8_t>(number(1, 0)),
                        .group_scale_bits = static_cast<uint8_t>(number(3, 0)),
                        .group_size = static_cast<uint16_t>(number(2, 0)),
                        .block_size = static_cast<uint16_t>(number(4, number(2, 0))),
                        .has_min = name.ends_with("_min")};
  if (FormName(form) != name) return Invalid("'", name, "' is not a weight form");
  RETURN_IF_ERROR(CheckForm(form));
  return form;
}

}  // namespace llmc
