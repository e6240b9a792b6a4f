#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "io/input_file.hpp"
#include "io/table/row_cursor.hpp"
#include "io/table/table_options.hpp"
#include "io/text/cells.hpp"
#include "io/text/numbers.hpp"

namespace shardboost {

// A file's columns, as its header or its metadata gives them.
struct FileColumns {
  std::size_t count = 0;
  std::vector<std::string> names{};  // empty without a header
  std::vector<StorageType> types{};  // empty if all are untyped
  // As in LibSVM: any column may be absent, and the label and the query id come after them all.
  bool sparse = false;
  bool has_query_ids = false;
  bool absent_is_missing = false;
  // By position, the ascending levels of a column that the file calls ordered.
  std::map<std::size_t, std::vector<std::string>> ordered_levels{};

  [[nodiscard]] std::size_t sparse_label() const { return count; }
  [[nodiscard]] std::size_t sparse_query_id() const { return count + 1; }
  [[nodiscard]] std::size_t positions() const { return count + 2; }
  [[nodiscard]] StorageType type(std::size_t position) const {
    return types.empty() ? StorageType::untyped : types[position];
  }

  // A gap in the header: row numbers from pandas or R, or the nothing after a final separator.
  [[nodiscard]] bool is_unnamed(std::size_t position) const;
  // For a message: column "price", or column 3.
  [[nodiscard]] std::string describe(std::size_t position) const;
};

// A range of a file's body, in units of its format's choice. It owns the rows that start in it.
struct Chunk {
  std::size_t file = 0;
  std::size_t begin = 0;
  std::size_t end = 0;
  std::int64_t starts_in_quotes = 0;
  std::int64_t first_row = 0;  // in the table
  std::int64_t rows = 0;
  std::size_t entries = 0;  // of a sparse file
};

// What a chunk holds, for either answer to whether it starts inside quotes. Only the chunks before it
// can tell which is true.
struct ChunkSurvey {
  std::array<std::int64_t, 2> rows{};
  std::array<std::int64_t, 2> ends_in_quotes{};
  std::size_t columns = 0;  // that its rows reach, in a sparse file
  std::size_t entries = 0;  // likewise
};

// One file of a table. Its chunks can be surveyed and read in any order, on any thread.
class TableFile {
 public:
  virtual ~TableFile() = default;

  [[nodiscard]] const InputFile& input() const { return input_; }
  [[nodiscard]] const std::string& name() const { return input_.name(); }
  [[nodiscard]] const FileColumns& columns() const { return columns_; }
  [[nodiscard]] NumberStyle style() const { return style_; }
  void widen(std::size_t count) { columns_.count = std::max(columns_.count, count); }

  [[nodiscard]] virtual std::string describe() const = 0;
  // The chunks that this range of the stored bytes stands for. Ranges that cover the file give each once.
  [[nodiscard]] virtual std::vector<Chunk> cut(std::size_t begin, std::size_t end) const;
  [[nodiscard]] virtual ChunkSurvey survey(const Chunk& chunk) const = 0;
  // `wants` are by position, and may end early.
  [[nodiscard]] virtual std::unique_ptr<RowCursor> open(const Chunk& chunk,
                                                        std::span<const Want> wants) const = 0;
  virtual void add_to(Precedents& /*precedents*/) const {}
  // Keeps the pages of chunks that were read from piling up in memory.
  virtual void done_with(const Chunk& chunk) const;
  // Starts a message about the row at a RowCursor::position().
  [[nodiscard]] virtual std::string place(std::size_t position) const { return input_.place(position); }

 protected:
  explicit TableFile(InputFile input) : input_(std::move(input)) {}

  [[nodiscard]] std::string_view body() const { return input_.bytes().substr(body_); }
  // The whole lines that start in a chunk. Throws InputError if one is too long.
  [[nodiscard]] std::string_view lines_of(const Chunk& chunk) const;

  InputFile input_;
  FileColumns columns_;
  NumberStyle style_;
  std::size_t body_ = 0;  // where the rows start
};

// What the caller knows of a file before it is opened.
struct FileExpectations {
  std::vector<std::string> names{};    // of columns that will be asked for, which tell a header from data
  std::vector<std::string> numbers{};  // likewise, but each may be a position and not a name
  bool labeled = true;                 // else a row of bare separators is a row of missing values
  bool headless = false;               // training had no header, so a lone row of words is data
  std::size_t sparse_columns = 0;      // a sparse file has at least this many
};

std::unique_ptr<TableFile> open_table_file(const std::filesystem::path& path, const TableSource& source,
                                           const FileExpectations& expected);

// The start of a text file, to tell its dialect by.
struct TextHead {
  std::string_view text;
  std::size_t start = 0;  // the first byte that is not to be skipped
};

// The kinds of TableFile.

std::unique_ptr<TableFile> open_delimited(InputFile input, TextHead head, const TableSource& source,
                                          const FileExpectations& expected);

bool looks_like_libsvm(std::string_view text, const MissingMarkers& markers);
std::unique_ptr<TableFile> open_libsvm(InputFile input, TextHead head, const TableSource& source);

bool looks_like_npy(std::string_view signature);
std::unique_ptr<TableFile> open_npy(InputFile input);

bool looks_like_parquet(std::string_view signature);
std::unique_ptr<TableFile> open_parquet(InputFile input);

}  // namespace shardboost
