#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "io/input_file.hpp"
#include "io/table_options.hpp"

namespace shardboost {

class RowWriter;

struct FileColumns {
  std::size_t count = 0;
  std::vector<std::string> names;  // empty without a header
  // As in LibSVM: any column may be absent, and the label is apart from them, at position `count`.
  bool sparse = false;

  // A gap in the header: row numbers from pandas or R, or the nothing after a final separator.
  [[nodiscard]] bool is_unnamed(std::size_t position) const {
    return !names.empty() && (names[position].empty() || names[position] == "Unnamed: 0");
  }
  // For a message: column "price", or column 3.
  [[nodiscard]] std::string describe(std::size_t position) const;
};

// A range of a file's body, in bytes. It owns the rows that start in it.
struct Piece {
  std::size_t file = 0;
  std::size_t begin = 0;
  std::size_t end = 0;
  bool starts_in_quotes = false;
  std::size_t first_row = 0;  // among this rank's
  std::size_t rows = 0;
};

// What a piece holds, for either answer to whether it starts inside quotes. Only the pieces before it
// can tell which is true.
struct PieceSurvey {
  std::array<std::int64_t, 2> rows{};
  std::array<std::int64_t, 2> ends_in_quotes{};
  std::int64_t columns = 0;  // that its rows reach, in a sparse file
  std::int64_t file = 0;
};

// One file of a table. Its pieces can be surveyed and parsed in any order, on any thread.
class TableFile {
 public:
  virtual ~TableFile() = default;

  [[nodiscard]] const std::string& name() const { return input_.name(); }
  [[nodiscard]] const FileColumns& columns() const { return columns_; }
  void widen(std::size_t count) { columns_.count = std::max(columns_.count, count); }
  [[nodiscard]] std::size_t body_size() const { return input_.bytes().size() - body_; }

  [[nodiscard]] virtual std::string describe() const = 0;
  [[nodiscard]] virtual bool fits_float32() const { return false; }
  [[nodiscard]] virtual PieceSurvey survey(const Piece& piece) const = 0;
  // Throws InputError for the first bad row.
  virtual void parse(const Piece& piece, RowWriter& writer) const = 0;

 protected:
  explicit TableFile(InputFile input) : input_(std::move(input)) {}

  // The whole lines that start in a piece.
  [[nodiscard]] std::string_view lines_of(const Piece& piece) const;
  [[nodiscard]] std::size_t position_of(std::string_view part) const {
    return part.data() - input_.bytes().data();
  }

  InputFile input_;
  FileColumns columns_;
  std::size_t body_ = 0;  // where the rows start
};

struct FileExpectations {
  std::vector<std::string> names;  // of columns that will be asked for, which tell a header from data
  bool labeled = true;             // else a row of bare separators is a row of missing values
};

std::unique_ptr<TableFile> open_table_file(const std::filesystem::path& path, const TableSource& source,
                                           const FileExpectations& expected);

}  // namespace shardboost
