#include "core/data/recoded_data.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/data/sparse_rows.hpp"
#include "core/model/forest.hpp"

namespace shardboost {
namespace {

double recoded_number(double value, Recoding recoding) {
  if (recoding == Recoding::missing_as_zero) return std::isnan(value) ? 0 : value;
  return std::abs(value) <= kLargestZero ? std::numeric_limits<double>::quiet_NaN() : value;
}

class RecodingSource final : public FeatureSource {
 public:
  RecodingSource(const LabeledRows& rows, const Schema& schema, Recoding recoding)
      : rows_(&rows), schema_(&schema), recoding_(recoding) {
    for (std::size_t feature = 0; feature < schema.features.size(); ++feature) {
      if (schema.is_category(feature)) categories_.push_back(feature);
    }
  }

  void scan(const VisitRows& visit) const override {
    scan_on_host(rows_->features, rows_->source, [&](std::size_t first_row, const MatrixView& run) {
      run.is_sparse() ? recode_entries(first_row, run, visit) : recode_values(first_row, run, visit);
    });
  }

 private:
  void recode_values(std::size_t first_row, const MatrixView& run, const VisitRows& visit) const {
    constexpr std::size_t kValuesInRun = std::size_t{1} << 20;
    std::vector<double> values;
    for (std::size_t first = 0, count = 0; first < run.rows; first += count) {
      count = std::min(run.rows - first, divide_up(kValuesInRun, run.columns));
      values.clear();
      for (std::size_t row = first; row < first + count; ++row) {
        for (std::size_t feature = 0; feature < run.columns; ++feature) {
          const double value = run.at(row, feature);
          values.push_back(schema_->is_category(feature) ? value : recoded_number(value, recoding_));
        }
      }
      visit(first_row + first, MatrixView::row_major(values.data(), count, run.columns));
    }
  }

  // An absent cell may change its meaning, so every category gets an entry.
  void recode_entries(std::size_t first_row, const MatrixView& run, const VisitRows& visit) const {
    constexpr std::size_t kRowsInRun = 4096;
    for (std::size_t first = 0; first < run.rows; first += kRowsInRun) {
      SparseMatrix entries(run.columns, recoded_number(run.sparse().absent, recoding_));
      for (std::size_t row = first; row < std::min(run.rows, first + kRowsInRun); ++row) {
        for_each_entry(run, row, [&](std::size_t feature, double value) {
          if (!schema_->is_category(feature)) entries.add(feature, recoded_number(value, recoding_));
        });
        for (const std::size_t feature : categories_) entries.add(feature, run.at(row, feature));
        entries.end_row();
      }
      visit(first_row + first, entries.view());
    }
  }

  const LabeledRows* rows_;
  const Schema* schema_;
  Recoding recoding_;
  std::vector<std::size_t> categories_;
};

LabeledRows read_through(LabeledRows rows, const FeatureSource& source, Recoding recoding) {
  static constexpr SparseRows kZeros{.absent = 0};
  static constexpr SparseRows kMissing{.absent = std::numeric_limits<double>::quiet_NaN()};
  MatrixView shape{.rows = rows.features.rows, .columns = rows.features.columns};
  if (rows.features.is_sparse())
    shape = MatrixView::sparse_rows(recoding == Recoding::missing_as_zero ? &kZeros : &kMissing, shape.rows,
                                    shape.columns);
  rows.features = shape;
  rows.source = &source;
  return rows;
}

}  // namespace

RecodedData::RecodedData(const Dataset& original, Recoding recoding)
    : training_(std::make_unique<RecodingSource>(original.training(), original.schema(), recoding)),
      validation_(std::make_unique<RecodingSource>(original.validation(), original.schema(), recoding)),
      data_(original.ranks(), original.schema(), read_through(original.training(), *training_, recoding),
            read_through(original.validation(), *validation_, recoding)) {}

}  // namespace shardboost
