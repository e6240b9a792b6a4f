#include "run/arrays.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/model/predict.hpp"
#include "core/util/interruption.hpp"
#include "cuda/device_array.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

// Makes a few rows dense at a time.
class SparseSource final : public FeatureSource {
 public:
  SparseSource(const MatrixView& shape, const SparseRows& sparse)
      : rows_(shape.rows), columns_(shape.columns), sparse_(sparse) {}

  void scan(const VisitRows& visit) const override {
    constexpr std::size_t kValuesAtOnce = std::size_t{1} << 21;
    const std::size_t run = divide_up(kValuesAtOnce, std::max<std::size_t>(columns_, 1));
    std::vector<double> values;
    for (std::size_t first = 0; first < rows_; first += run) {
      Interruption::poll();
      const std::size_t rows = std::min(run, rows_ - first);
      values.assign(rows * columns_, sparse_.absent);
      for (std::size_t row = 0; row < rows; ++row) write_row(first + row, values.data() + row * columns_);
      visit(first, MatrixView::row_major(values.data(), rows, columns_));
    }
  }

  [[nodiscard]] std::vector<double> gather(std::span<const std::uint32_t> rows) const override {
    std::vector<double> values;
    values.reserve(rows.size() * columns_);
    for (const std::uint32_t row : rows) {
      Interruption::poll();
      values.resize(values.size() + columns_, sparse_.absent);
      write_row(row, values.data() + values.size() - columns_);
    }
    return values;
  }

 private:
  void write_row(std::size_t row, double* dense) const {
    for (std::int64_t entry = sparse_.starts[row]; entry < sparse_.starts[row + 1]; ++entry)
      dense[sparse_.columns[entry]] = sparse_.values[entry];
  }

  std::size_t rows_;
  std::size_t columns_;
  SparseRows sparse_;
};

class GpuSource final : public FeatureSource {
 public:
  explicit GpuSource(const MatrixView& matrix) : matrix_(matrix) {}

  void scan(const VisitRows& visit) const override { visit(0, matrix_); }
  [[nodiscard]] std::vector<double> gather(std::span<const std::uint32_t> rows) const override {
    return download_rows(matrix_, rows);
  }

 private:
  MatrixView matrix_;
};

class ArraySource final : public DataSource {
 public:
  ArraySource(const Arrays& arrays, const RunSpec& spec) : arrays_(arrays), spec_(spec) {}

  Shard read(Communicator& group) override {
    const RowRun run = arrays_.own_run(arrays_.training, group);
    const auto own = std::make_shared<std::pair<Rows, Rows>>(
        arrays_.training.slice(run), arrays_.validation.slice(arrays_.own_run(arrays_.validation, group)));
    Shard shard{.labels = {{arrays_.schema, own->first.labeled(), own->second.labeled()}},
                .fold_keys = arrays_.fold_keys.slice(run.first, run.count),
                .storage = own};
    for (const Fold& fold : arrays_.folds)
      shard.folds.emplace_back(fold.data() + run.first, fold.data() + run.first + run.count);
    const LabeledRows& rows = shard.labels.front().training;
    for (std::size_t row = 0; arrays_.fold_keys.keys.empty() && row < rows.queries.rows; ++row)
      shard.fold_keys.keys.push_back(bits_as<std::int64_t>(rows.queries.at(row)));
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

Features::Features(const MatrixView& dense) : matrix_(dense) {
  if (dense.gpu >= 0) source_ = std::make_shared<GpuSource>(dense);
}

Features::Features(std::size_t rows, std::size_t columns, const SparseRows& sparse)
    : matrix_{.rows = rows, .columns = columns},
      sparse_(sparse),
      source_(std::make_shared<SparseSource>(matrix_, sparse)) {}

MatrixView Features::view() const {
  return source_ ? MatrixView{.rows = rows(), .columns = columns(), .gpu = gpu()} : matrix_;
}

Features Features::slice(std::size_t first, std::size_t count) const {
  if (sparse_.starts == nullptr) return Features(slice_of_rows(matrix_, first, count));
  SparseRows rest = sparse_;
  rest.starts += first;
  return {count, columns(), rest};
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
