#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/text/times.hpp"
#include "shardboost/model.hpp"
#include "shardboost/params.hpp"

namespace shardboost {

class Mapping;

// A rank holds its features in memory up to this size, and leaves more in the files if it may.
inline constexpr std::size_t kMostHeldFeatureBytes = std::size_t{128} << 20;

enum class TableFormat : std::uint8_t { delimited, libsvm, npy, parquet };

// How a quote is written inside a quoted cell.
enum class Quoting : std::uint8_t {
  doubled,    // as ""
  backslash,  // as \" too
  none,       // no cell is quoted, so every quote is text
};

// How earlier files were written, which settles what a later one leaves open.
struct Precedents {
  // By separator, since a file with another one probably comes from another program.
  std::map<char, char> decimal_marks{};
  DateOrders date_orders = kAnyDateOrder;
  // Those of the marks that a model keeps: a later file would be misread or refused without them.
  std::map<char, char> kept_marks{};
};

// Where a table is and how it is written. What is left unset is detected. Each comment names the flag
// that error messages suggest.
struct TableSource {
  std::vector<std::filesystem::path> paths;  // files, pipes, or folders whose files are read by name
  std::optional<TableFormat> format;         // --data-format csv|libsvm|npy|parquet
  std::optional<char> separator;             // --separator; ' ' stands for runs of blanks
  std::optional<Quoting> quotes;             // --quotes double|backslash|none
  std::vector<std::string> missing;          // --missing: further spellings of a missing value
  std::optional<bool> header;                // --header, --no-header
  std::optional<char> decimal_mark;          // --decimal: '.' or ','
  std::optional<DateOrder> date_order;       // --date-order
  std::optional<int> skip_lines;             // --skip-lines: lines above the header or the first row
  bool absent_is_missing = false;            // --absent-is-missing: else an entry that LibSVM omits is 0
  std::string offset;                        // --offset: for prediction, in place of Schema::offset
  Precedents precedents;
  int threads = 1;

  bool may_stream = false;     // whether the caller can take a Table whose features stay in the files
  std::optional<bool> stream;  // --stream, --no-stream; by default only large tables do
  std::map<std::filesystem::path, std::shared_ptr<const Mapping>> spooled;  // see spool_pipes()
};

// What each column is for. A column is given by its name or by its 0-based position in the file.
struct ColumnRoles {
  std::string label;                  // LibSVM needs none
  bool classes = false;               // whether labels are classes rather than amounts
  std::vector<Objective> objectives;  // amounts must lie in the domain of each
  std::string weight;                 // empty: FILE.weight if there is one, else every weight is 1
  std::vector<std::string> features;  // empty: every column that has no other use
  std::vector<std::string> ignore;
  std::vector<std::string> categorical;  // besides the columns of text
  bool follows_order = true;             // of an ordered column's levels, which the first rules did not
  // Of a model whose training goes on. It decides the features and the classes, and its levels come first.
  std::optional<Schema> initial_schema;

  // Read besides, and never features.
  std::vector<std::string> more_labels;
  bool joins_labels = false;                 // whether one model fits them all; see Schema::targets
  std::vector<std::string> integer_columns;  // exact 64-bit integers
  std::string offset;
  std::string group;
  bool queries = false;  // whether groups are queries. Without `group` they come from qid: or FILE.query.

  bool operator==(const ColumnRoles&) const = default;
};

}  // namespace shardboost
