#include "run/pool/frame_columns.hpp"

#include <algorithm>
#include <functional>
#include <stdexcept>

#include "core/util/parallel.hpp"
#include "run/pool/process.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

constexpr std::size_t kFrameValuesPerTask = std::size_t{1} << 18;

template <class Work>
void in_frame_ranges(std::size_t values, std::size_t values_per_task, Work work) {
  keep_thread_limit();
  parallel_ranges(values, values_per_task, default_threads(), work);
}

// Calls visit(row, place) for these rows. The place of a missing one is `levels`.
template <class Visit>
void for_each_place(const LevelIndexes& indexes, std::size_t begin, std::size_t end, std::size_t levels,
                    Visit visit) {
  const auto visit_rows = [=](const auto own) {
    for (std::size_t row = begin; row < end; ++row) {
      if (static_cast<std::size_t>(own[row]) + 1 > levels)
        throw InputError("a column refers to a level that it does not list");
      visit(row, std::min(static_cast<std::size_t>(own[row]), levels));
    }
  };
  std::visit(visit_rows, indexes);
}

std::size_t rows_in(const LevelIndexes& indexes) {
  return std::visit([](const auto own) { return own.size(); }, indexes);
}

template <class Stored, class Value>
void copy_part(const MatrixView& column, std::size_t first_row, std::span<Value> to) {
  const Stored* const from = static_cast<const Stored*>(column.data) + column.offset_of(first_row);
  for (std::size_t i = 0; i < to.size(); ++i) to[i] = static_cast<Value>(from[i * column.row_stride]);
}

}  // namespace

std::vector<std::int64_t> count_indexes(const LevelIndexes& indexes, std::size_t levels) {
  constexpr std::size_t kRowsPerCount = 16;  // or the tasks' counts would cost more than the rows
  const std::size_t rows_per_task = std::max(kFrameValuesPerTask, kRowsPerCount * levels);
  std::vector<std::vector<std::uint32_t>> parts(divide_up(rows_in(indexes), rows_per_task));
  in_frame_ranges(rows_in(indexes), rows_per_task, [&](std::size_t begin, std::size_t end, int) {
    std::vector<std::uint32_t>& part = parts[begin / rows_per_task];
    part.resize(levels + 1);
    for_each_place(indexes, begin, end, levels,
                   [own = part.data()](std::size_t, std::size_t place) { ++own[place]; });
  });
  std::vector<std::int64_t> counts(levels);
  for (const std::vector<std::uint32_t>& part : parts)
    std::ranges::transform(counts, part, counts.begin(), std::plus());
  return counts;
}

void look_up(const LevelIndexes& indexes, std::span<const float> table, std::span<float> found) {
  if (found.size() != rows_in(indexes) || table.empty())
    throw std::invalid_argument("each index needs one result");
  in_frame_ranges(found.size(), kFrameValuesPerTask, [&](std::size_t begin, std::size_t end, int) {
    for_each_place(indexes, begin, end, table.size() - 1,
                   [=](std::size_t row, std::size_t place) { found[row] = table[place]; });
  });
}

template <class Value>
void stack_columns(std::span<const MatrixView> columns, std::span<Value> stacked) {
  const auto fits = [&](const MatrixView& column) { return column.rows * columns.size() == stacked.size(); };
  if (columns.empty()) return;
  if (!std::ranges::all_of(columns, fits)) throw std::invalid_argument("the columns do not fit the matrix");
  const std::size_t rows = columns.front().rows;
  in_frame_ranges(stacked.size(), kFrameValuesPerTask, [&](std::size_t begin, std::size_t end, int) {
    for (std::size_t count = 0; begin < end; begin += count) {
      const MatrixView& column = columns[begin / rows];
      count = std::min(end - begin, rows - begin % rows);
      const auto copy =
          column.type == ValueType::float32 ? copy_part<float, Value> : copy_part<double, Value>;
      copy(column, begin % rows, stacked.subspan(begin, count));
    }
  });
}

template void stack_columns(std::span<const MatrixView>, std::span<float>);
template void stack_columns(std::span<const MatrixView>, std::span<double>);

}  // namespace shardboost
