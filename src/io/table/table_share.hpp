#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/communicator.hpp"
#include "io/table/column_map.hpp"
#include "io/table/table_file.hpp"

namespace shardboost {

// Of a table's rows, numbered over all its files.
struct TableRows {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  [[nodiscard]] std::size_t size() const { return end - begin; }
};

// Where each row of a table lies in its files, and which rows are this rank's. Any rank can read any row.
struct TableShare {
  std::vector<std::unique_ptr<TableFile>> files;  // at least one, and none that is empty
  std::vector<ColumnMap> maps;                    // by file, once the columns are chosen
  std::vector<std::int64_t> file_rows;
  std::vector<Chunk> chunks;  // in order, and none without rows
  std::int64_t total_rows = 0;
  TableRows mine;
  Precedents precedents;  // the source's, and the decimal marks of these files
  MissingMarkers missing;
  std::vector<std::string> warnings;

  // For a message: "a.csv", or "a.csv and 3 more".
  [[nodiscard]] std::string name() const;
  [[nodiscard]] std::span<const Chunk> chunks_of(TableRows rows) const;
  [[nodiscard]] bool is_sparse() const;  // all of its files
  [[nodiscard]] std::size_t most_entries(TableRows rows) const;
  // Starts a message about a row, as in "a.csv:12".
  [[nodiscard]] std::string place(std::int64_t row) const;
};

// Collective. Each rank counts the rows in its part of the files' bytes, and then takes an equal run of rows.
TableShare share_table(Communicator& ranks, TableSource source, FileExpectations expected);

// Reads ascending rows of one chunk. The user's missing markers arrive as empty cells, or as NaN.
class ChunkReader {
 public:
  ChunkReader(const TableShare& share, const Chunk& chunk, std::span<const Want> wants);
  ChunkReader(const ChunkReader&) = delete;
  ChunkReader& operator=(const ChunkReader&) = delete;
  ~ChunkReader() { file_->done_with(*chunk_); }

  // The chunk's part of these rows.
  [[nodiscard]] TableRows within(TableRows rows) const;
  [[nodiscard]] std::string place() const { return file_->place(cursor_->position()); }

  // Calls use(Row). Turns a BadRow into an InputError that says where the row is.
  template <class Use>
  void read(std::int64_t row, const Use& use) {
    try {
      if (row > next_row_) cursor_->skip(row - next_row_);
      next_row_ = row + 1;
      use(missing_->texts().empty() ? cursor_->next() : without_markers(cursor_->next()));
    } catch (const BadRow& error) {
      refuse(error);
    }
  }

 private:
  Row without_markers(Row row);
  [[noreturn]] void refuse(const BadRow& error) const;

  const TableFile* file_;
  const Chunk* chunk_;
  std::unique_ptr<RowCursor> cursor_;
  std::int64_t next_row_;
  const MissingMarkers* missing_;
  std::vector<std::string_view> cells_;
  std::vector<double> numbers_;
};

}  // namespace shardboost
