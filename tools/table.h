#pragma once

#include <string>
#include <vector>

namespace llmc {

using TableRow = std::vector<std::string>;

// Lines of aligned columns. The first row has the titles. Columns of numbers align to the right.
std::string FormatTable(const std::vector<TableRow>& rows);

}  // namespace llmc
