#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "io/class_map.hpp"
#include "io/column_map.hpp"
#include "io/numbers.hpp"
#include "io/table.hpp"

namespace shardboost {

// What is wrong with a row. The file that it came from adds where it is.
class BadRow : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct LabelRules {
  bool classes = false;
  std::vector<ClassMap> known;  // for each label of a validation table, the training classes
};

// Throws BadRow unless the cell holds a usable weight.
double parse_weight(std::string_view cell, NumberStyle style);

// Checks one piece's rows and stores them in their places in the table, whose columns must have their sizes.
// Class labels get numbers of this writer's own until renumber_classes().
class RowWriter {
 public:
  RowWriter(Table& table, const Piece& piece, const FileColumns& columns, const ColumnMap& map,
            const LabelRules& rules);

  // Each takes the next row, indexed by position in the file, and throws BadRow.
  void write_row(std::span<const std::string_view> cells, NumberStyle style);
  void write_row(std::span<const double> values, const std::function<std::string(std::size_t)>& spell);

  [[nodiscard]] const std::vector<std::string>& class_spellings(std::size_t label) const {
    return classes_[label].spellings;
  }
  void renumber_classes(std::size_t label, const ClassMap& classes);

 private:
  struct SeenClasses {
    std::map<std::string, std::size_t, std::less<>> numbers;  // by cell
    std::vector<std::string> spellings;                       // by number
  };

  template <class CellAt>
  void finish_row(const CellAt& cell_at, NumberStyle style);
  std::size_t class_number(std::size_t label, std::string_view cell, NumberStyle style);
  [[nodiscard]] bool row_counts(std::size_t row) const {
    return table_->weights.empty() || table_->weights[row] > 0;
  }

  Table* table_;
  const FileColumns* columns_;
  const ColumnMap* map_;
  const LabelRules* rules_;
  std::size_t first_row_;
  std::size_t row_;
  std::vector<SeenClasses> classes_;
};

}  // namespace shardboost
