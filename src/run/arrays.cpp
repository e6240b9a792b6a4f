#include "run/arrays.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/model/predict.hpp"
#include "core/util/parallel.hpp"
#include "cuda/device_array.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

class GpuSource final : public FeatureSource {
 public:
  explicit GpuSource(const MatrixView& matrix) : matrix_(matrix) {}

  void scan(const VisitRows& visit) const override { visit(0, matrix_); }
  [[nodiscard]] std::vector<double> gather(std::span<const std::uint32_t> rows) const override {
    return download_rows(matrix_, rows);
  }
  void scan_beyond(const KnownValues& known, const VisitRows& visit) const override {
    constexpr std::size_t kValuesPerFetch = std::size_t{1} << 22;
    const std::vector<std::uint32_t> all = find_rows_beyond(matrix_, known);
    for (std::span<const std::uint32_t> rest = all; !rest.empty();) {
      const auto rows = rest.first(std::min(rest.size(), kValuesPerFetch / matrix_.columns + 1));
      const std::vector<double> values = gather(rows);
      for (std::size_t i = 0; i < rows.size(); ++i)
        visit(rows[i], MatrixView::row_major(&values[i * matrix_.columns], 1, matrix_.columns));
      rest = rest.subspan(rows.size());
    }
  }

 private:
  MatrixView matrix_;
};

std::vector<std::int64_t> as_keys(const MatrixView& queries) {
  std::vector<std::int64_t> keys(queries.rows);
  parallel_ranges(keys.size(), kRowsPerChunk, default_threads(),
                  [&](std::size_t begin, std::size_t end, int) {
                    for (std::size_t row = begin; row < end; ++row)
                      keys[row] = bits_as<std::int64_t>(queries.at(row));
                  });
  return keys;
}

class ArraySource final : public DataSource {
 public:
  ArraySource(const Arrays& arrays, const RunSpec& spec) : arrays_(arrays), spec_(spec) {}

  [[nodiscard]] TableShape shape() const override { return arrays_.shape(); }

  Shard read(Communicator& group) override {
    const RowRun run = arrays_.own_run(arrays_.training, group);
    const auto own = std::make_shared<std::pair<Rows, Rows>>(
        arrays_.training.slice(run), arrays_.validation.slice(arrays_.own_run(arrays_.validation, group)));
    Shard shard{.fold_keys = arrays_.fold_keys.slice(run.first, run.count), .storage = own};
    shard.labels.push_back({arrays_.schema, own->first.labeled(), own->second.labeled()});
    for (const Fold& fold : arrays_.folds)
      shard.folds.emplace_back(fold.data() + run.first, fold.data() + run.first + run.count);
    const LabeledRows& rows = shard.labels.front().training;
    if (!spec_.folds.empty() && arrays_.fold_keys.keys.empty()) shard.fold_keys.keys = as_keys(rows.queries);
    if (!spec_.time_column.empty() && arrays_.fold_keys.times.empty())
      shard.fold_keys.times = times_in(arrays_.schema, rows, time_feature());
    return shard;
  }

 private:
  [[nodiscard]] std::size_t time_feature() const {
    const std::vector<std::string>& names = arrays_.schema.features;
    const Setting& given = *spec_.options.find("time-column");
    const auto named = std::ranges::find(names, spec_.time_column);
    const std::int64_t place =
        named != names.end() ? named - names.begin() : as_integer(given.value).value_or(-1);
    if (place < 0 || place >= std::ssize(names)) refuse_value(given, "the name or the position of a column");
    return place;
  }

  const Arrays& arrays_;
  const RunSpec& spec_;
};

}  // namespace

std::unique_ptr<DataSource> make_array_source(const Arrays& arrays, const RunSpec& spec) {
  return std::make_unique<ArraySource>(arrays, spec);
}

Features::Features(const MatrixView& matrix) : matrix_(matrix) {
  if (matrix.gpu >= 0) source_ = std::make_shared<GpuSource>(matrix);
  if (!matrix.is_sparse()) return;
  sparse_ = std::make_shared<SparseRows>(matrix.sparse());
  matrix_.data = sparse_.get();
}

MatrixView Features::view() const {
  return source_ ? MatrixView{.rows = rows(), .columns = columns(), .gpu = gpu()} : matrix_;
}

Features Features::slice(std::size_t first, std::size_t count) const {
  return Features(slice_of_rows(matrix_, first, count));
}

TableShape Arrays::shape() const {
  const MatrixView rows = training.features.view();
  if (!rows.is_sparse() || rows.rows == 0) return {rows.rows, rows.columns, folds.size()};
  const std::size_t entries = rows.sparse().starts[rows.sparse_row(rows.rows)];
  return {rows.rows, divide_up(entries, rows.rows), folds.size()};
}

LabeledRows Rows::labeled() const {
  return {features.view(), labels, weights, offsets, queries, features.source()};
}

void Rows::check_lengths() const {
  for (const auto& [column, name] : {std::pair(&labels, "labels"), std::pair(&weights, "weights"),
                                     std::pair(&offsets, "offsets"), std::pair(&queries, "queries")}) {
    if (column->rows == features.rows() || (column->rows == 0 && column != &labels)) continue;
    throw InputError(fmt::format("there are {} rows and {} {}; give one for each row", features.rows(),
                                 column->rows, name));
  }
}

RowRun Rows::part(int index, int parts) const {
  const auto start_of = [&](std::size_t part) {
    std::size_t row = size() * part / parts;
    while (row > 0 && row < queries.rows && queries.at(row) == queries.at(row - 1)) ++row;
    return row;
  };
  const std::size_t first = start_of(index);
  return {first, start_of(index + 1) - first};
}

Rows Rows::slice(const RowRun& range) const {
  const auto cut = [&](const MatrixView& column) { return slice_of_rows(column, range.first, range.count); };
  return {features.slice(range.first, range.count), cut(labels), cut(weights), cut(offsets), cut(queries)};
}

}  // namespace shardboost
