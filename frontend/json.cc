#include "frontend/json.h"

#include "base/status.h"
#include "frontend/model_file.h"

namespace llmc {

absl::StatusOr<nlohmann::json> ReadJson(const std::string& path) {
  ASSIGN_OR_RETURN(const std::shared_ptr<const MappedFile> file, OpenModelFile(path));
  try {
    nlohmann::json json = nlohmann::json::parse(file->text());
    if (json.is_object()) return json;
  } catch (const nlohmann::json::parse_error& error) {
    return Invalid(path, " is not valid JSON: the first error is at byte ", error.byte);
  } catch (const nlohmann::json::out_of_range&) {
    return Invalid(path, " holds a number that is out of range");
  }
  return Invalid(path, " does not hold a JSON object");
}

}  // namespace llmc
