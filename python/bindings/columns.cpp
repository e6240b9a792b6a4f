// The passes over a data frame's columns that NumPy would make on one thread.
#include <algorithm>
#include <cstdint>
#include <functional>
#include <stdexcept>
#include <utility>

#include "bindings.hpp"
#include "core/util/parallel.hpp"
#include "run/pool/process.hpp"
#include "shardboost/error.hpp"

namespace shardboost::python {
namespace {

template <class Value, std::size_t kDimensions>
using Results = nb::ndarray<Value, nb::ndim<kDimensions>, nb::c_contig, nb::device::cpu>;

constexpr std::size_t kValuesPerTask = std::size_t{1} << 18;

template <class Work>
void in_ranges(std::size_t rows, std::size_t rows_per_task, Work work) {
  keep_thread_limit();
  parallel_ranges(rows, rows_per_task, default_threads(), work);
}

// The index -1, of a missing value, stands for the last place.
std::size_t place_of(std::int64_t index, std::size_t places) {
  const std::size_t place = index + (index < 0 ? places : 0);
  if (place >= places) throw InputError("a column refers to a level that it does not list");
  return place;
}

template <class Index>
NumPyArray count_indexes(const Vector<Index>& indexes, std::size_t levels) {
  constexpr std::size_t kRowsPerCount = 16;  // or the tasks' counts would cost more than the rows
  const std::size_t rows_per_task = std::max(kValuesPerTask, kRowsPerCount * levels);
  std::vector<std::vector<std::uint32_t>> parts(divide_up(indexes.size(), rows_per_task));
  in_ranges(indexes.size(), rows_per_task, [&](std::size_t begin, std::size_t end, int) {
    std::vector<std::uint32_t> own(levels + 1);
    for (std::size_t row = begin; row < end; ++row) ++own[place_of(indexes.data()[row], levels + 1)];
    parts[begin / rows_per_task] = std::move(own);
  });
  std::vector<std::int64_t> counts(levels);
  for (const std::vector<std::uint32_t>& part : parts)
    std::ranges::transform(counts, part, counts.begin(), std::plus());
  return to_numpy(std::move(counts), {levels});
}

template <class Index>
void look_up(const Vector<Index>& indexes, const Vector<float>& table, const Results<float, 1>& found) {
  if (found.size() != indexes.size()) throw std::invalid_argument("each index needs one result");
  in_ranges(indexes.size(), kValuesPerTask, [&](std::size_t begin, std::size_t end, int) {
    for (std::size_t row = begin; row < end; ++row)
      found.data()[row] = table.data()[place_of(indexes.data()[row], table.size())];
  });
}

template <class Value>
void stack_columns(const std::vector<Array>& columns, const Results<Value, 2>& stacked) {
  const std::size_t rows = stacked.shape(1);
  std::vector<MatrixView> views(columns.size());
  std::ranges::transform(columns, views.begin(), view_of);
  if (views.size() != stacked.shape(0) ||
      std::cmp_not_equal(std::ranges::count(views, rows, &MatrixView::rows), views.size()))
    throw std::invalid_argument("the columns do not fit the matrix");
  const auto copy = [&]<class Stored>(const Stored* from, std::size_t stride, std::size_t count, Value* to) {
    for (std::size_t i = 0; i < count; ++i) to[i] = static_cast<Value>(from[i * stride]);
  };
  in_ranges(stacked.size(), kValuesPerTask, [&](std::size_t begin, std::size_t end, int) {
    for (std::size_t count = 0; begin < end; begin += count) {
      const MatrixView& column = views[begin / rows];
      const std::size_t first = column.offset_of(begin % rows);
      count = std::min(end - begin, rows - begin % rows);
      if (column.type == ValueType::float32) {
        copy(static_cast<const float*>(column.data) + first, column.row_stride, count,
             stacked.data() + begin);
      } else {
        copy(static_cast<const double*>(column.data) + first, column.row_stride, count,
             stacked.data() + begin);
      }
    }
  });
}

template <class... Indexes>
void bind_for_indexes(nb::module_& module) {
  (module.def("count_indexes", count_indexes<Indexes>), ...);
  (module.def("look_up", look_up<Indexes>, nb::arg(), nb::arg(), nb::arg().noconvert()), ...);
}

}  // namespace

void bind_columns(nb::module_& module) {
  // Any other array is converted for the first.
  bind_for_indexes<std::int64_t, std::int32_t, std::int16_t, std::int8_t>(module);
  module.def("stack_columns", stack_columns<double>, nb::arg(), nb::arg().noconvert());
  module.def("stack_columns", stack_columns<float>, nb::arg(), nb::arg().noconvert());
}

}  // namespace shardboost::python
