#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/types/span.h"
#include "base/status.h"
#include "ir/text.h"
#include "ir/type_inference.h"
#include "ir/verifier.h"

namespace llmc::ir {
namespace {

using Words = absl::Span<const std::string_view>;

absl::StatusOr<Dim> ParseDim(std::string_view text) {
  if (text == "T") return kTokens;
  if (text == "R") return kOutputs;
  if (text == "C") return kContext;
  Dim dim = 0;
  if (!absl::SimpleAtoi(text, &dim) || dim <= 0) return Invalid("'", text, "' is not a dimension");
  return dim;
}

absl::StatusOr<Type> ParseType(std::string_view text) {
  auto [head, dims] =
      std::pair<std::string_view, std::string_view>(absl::StrSplit(text, absl::MaxSplits('[', 1)));
  if (!absl::ConsumeSuffix(&dims, "]")) return Invalid("'", text, "' is not a type");
  Type type;
  if (absl::ConsumePrefix(&head, "weight<") && absl::ConsumeSuffix(&head, ">")) {
    type.kind = Kind::kWeight;
    ASSIGN_OR_RETURN(type.form, ParseForm(head));
  } else if (head == "i32") {
    type.kind = Kind::kIndex;
  } else if (head == "cache") {
    type.kind = Kind::kCache;
  } else if (head != "f32") {
    return Invalid("'", text, "' is not a type");
  }
  for (const std::string_view dim : absl::StrSplit(dims, ',', absl::SkipEmpty())) {
    ASSIGN_OR_RETURN(type.shape.emplace_back(), ParseDim(dim));
  }
  return type;
}

class Parser {
 public:
  absl::Status ParseLine(std::string_view line) {
    const std::pair<std::string_view, std::string_view> parts =
        absl::StrSplit(line.substr(0, line.find('#')), absl::MaxSplits(':', 1));
    const std::vector<std::string_view> words =
        absl::StrSplit(parts.first, absl::ByAnyChar(" \t\r,="), absl::SkipEmpty());
    if (words.empty()) return absl::OkStatus();
    if (output_) return Invalid("nothing may follow the return");

    if (words.size() == 2 && words[1] == "{" && !in_braces_) {
      in_braces_ = true;
    } else if (words.size() == 1 && words[0] == "}" && in_braces_) {
      in_braces_ = false;
      ++region_;
    } else if (words.size() == 2 && words[0] == "return" && !in_braces_) {
      ASSIGN_OR_RETURN(output_, Find(words[1]));
    } else {
      return ParseNode(words, absl::StripAsciiWhitespace(parts.second));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Graph> Finish() && {
    if (!output_) return Invalid("the graph has no return");
    graph_.output = *output_;
    RETURN_IF_ERROR(Verify(graph_));
    return std::move(graph_);
  }

 private:
  absl::StatusOr<NodeId> Find(std::string_view label) const {
    const auto found = ids_.find(label);
    if (found == ids_.end()) return Invalid(label, " is not defined");
    return found->second;
  }

  absl::Status ParseNode(Words words, std::string_view type) {
    const std::string_view label = words[0];
    if (words.size() < 2 || (label[0] != '%' && label[0] != '@')) {
      return Invalid("expected a node such as '%2 = add %0, %1'");
    }
    const std::optional<Op> op = FindOp(words[1]);
    if (!op) return Invalid("'", words[1], "' is not an op");
    Node node{.op = *op};
    if (*op == Op::kWeight || *op == Op::kCache) node.name = label.substr(1);
    RETURN_IF_ERROR(ParseOperands(words.subspan(2), node));

    if (!type.empty()) {
      ASSIGN_OR_RETURN(node.type, ParseType(type));
    }
    ASSIGN_OR_RETURN(const Type inferred, InferType(graph_, node));
    if (type.empty()) node.type = inferred;
    if (!IsSource(*op)) node.region = in_braces_ ? region_ : region_++;
    if (!ids_.emplace(label, graph_.size()).second) return Invalid(label, " is defined twice");
    graph_.nodes.push_back(std::move(node));
    return absl::OkStatus();
  }

  absl::Status ParseOperands(Words words, Node& node) const {
    const OpInfo& info = Info(node.op);
    if (!info.attribute.empty()) {
      if (words.size() < 2 || words[words.size() - 2] != info.attribute ||
          !absl::SimpleAtof(words.back(), &node.attribute)) {
        return Invalid(info.name, " needs ", info.attribute, "=NUMBER");
      }
      words.remove_suffix(2);
    }
    for (const std::string_view word : words) {
      ASSIGN_OR_RETURN(node.inputs.emplace_back(), Find(word));
    }
    return absl::OkStatus();
  }

  Graph graph_;
  absl::flat_hash_map<std::string_view, NodeId> ids_;
  std::optional<NodeId> output_;
  int32_t region_ = 0;
  bool in_braces_ = false;
};

}  // namespace

absl::StatusOr<Graph> Parse(std::string_view text) {
  Parser parser;
  int number = 0;
  for (const std::string_view line : absl::StrSplit(text, '\n')) {
    RETURN_IF_ERROR(InContext(parser.ParseLine(line), absl::StrCat("line ", ++number)));
  }
  return std::move(parser).Finish();
}

}  // namespace llmc::ir
