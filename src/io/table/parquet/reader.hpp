#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/table/row_cursor.hpp"

// All that the program sees of the module that reads Parquet. Only the module links Apache Arrow, so the
// program starts without Arrow's libraries, and does not spend the time to load them for other formats.

namespace shardboost {

struct ParquetContents {
  std::vector<std::string> names;
  std::vector<StorageType> types;
  std::vector<std::int64_t> group_rows;
  std::map<std::size_t, std::vector<std::string>> ordered_levels;  // as in FileColumns
};

// Damage is an InputError, here and in the cursors.
class ParquetReader {
 public:
  virtual ~ParquetReader() = default;

  [[nodiscard]] virtual const ParquetContents& contents() const = 0;
  // Decodes only the columns that are wanted. Positions are rows of the file.
  [[nodiscard]] virtual std::unique_ptr<RowCursor> open(std::size_t group,
                                                        std::span<const Want> wants) const = 0;
};

// The bytes must outlive the reader.
using MakeParquetReader = void(std::string_view bytes, const std::string& name,
                               std::unique_ptr<ParquetReader>& reader);
extern "C" [[gnu::visibility("default")]] MakeParquetReader shardboost_make_parquet_reader;

}  // namespace shardboost
