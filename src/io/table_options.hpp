#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace shardboost {

enum class TableFormat : std::uint8_t { delimited, libsvm, npy };

// Where a table is and how it is written. What is left unset is detected. Each comment names the flag
// that error messages suggest.
struct TableSource {
  std::vector<std::filesystem::path> paths;  // files, or folders whose files are read by name
  std::optional<TableFormat> format;         // --data-format csv|libsvm|npy
  std::optional<char> separator;             // --separator; ' ' stands for runs of blanks
  std::optional<bool> header;                // --header, --no-header
  std::optional<char> decimal_mark;          // --decimal: '.' or ','
  std::optional<int> skip_lines;             // --skip-lines: lines above the header or the first row
  bool absent_is_missing = false;            // --absent-is-missing: else an entry that LibSVM omits is 0
  int threads = 1;
};

// What each column is for. A column is given by its name or by its 0-based position in the file.
struct ColumnRoles {
  std::string label;                  // LibSVM needs none
  bool classes = false;               // whether labels are classes rather than amounts
  std::string weight;                 // empty: FILE.weight if there is one, else every weight is 1
  std::vector<std::string> features;  // empty: every column that has no other use
  std::vector<std::string> ignore;

  // Read besides, and never features.
  std::vector<std::string> more_labels;
  std::vector<std::string> integer_columns;  // exact 64-bit integers
  std::vector<std::string> text_columns;
};

}  // namespace shardboost
