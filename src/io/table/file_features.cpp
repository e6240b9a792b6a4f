#include "io/table/file_features.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "core/util/parallel.hpp"
#include "io/text/simple_number.hpp"
#include "io/text/text.hpp"

namespace shardboost {
namespace {

constexpr std::size_t kBytesPerRun = 32 << 20;
constexpr double kNoValue = std::numeric_limits<double>::quiet_NaN();

std::vector<Want> feature_wants(const TableFile& file, const ColumnMap& map, const FeatureRules& rules,
                                const KnownValues* known) {
  if (file.columns().sparse) return {};
  std::vector<Want> wants(file.columns().count);
  for (std::size_t feature = 0; feature < map.features.size(); ++feature) {
    if (known != nullptr && (*known)[feature].empty()) continue;
    const std::size_t position = map.features[feature];
    wants[position] = rules.takes_number(feature, file.columns().type(position)) ? Want::number : Want::cell;
  }
  return wants;
}

double absent_value(const TableShare& share, std::size_t file) {
  return share.files[file]->columns().absent_is_missing || share.missing.has(0.0) ? kNoValue : 0;
}

}  // namespace

// Turns ascending rows of one chunk into values.
class FileFeatures::Parser {
 public:
  Parser(const CheckedTable& table, const Chunk& chunk, const KnownValues* known = nullptr)
      : rules_(&table.rules),
        positions_(table.share.maps[chunk.file].features),
        number_at_(table.share.maps[chunk.file].number_at),
        absent_(absent_value(table.share, chunk.file)),
        style_(table.share.files[chunk.file]->style()),
        wants_(
            feature_wants(*table.share.files[chunk.file], table.share.maps[chunk.file], table.rules, known)),
        reader_(table.share, chunk, wants_) {
    for (std::size_t feature = 0; number_at_.empty() && feature < positions_.size(); ++feature) {
      if (wants_[positions_[feature]] == Want::nothing) {
        skips_features_ = true;
        continue;
      }
      const bool spells_numbers = rules_->kinds[feature] == FeatureKind::number;
      (wants_[positions_[feature]] == Want::number ? binary_features_
       : spells_numbers                            ? number_features_
                                                   : other_features_)
          .push_back(feature);
    }
  }

  [[nodiscard]] TableRows within(TableRows rows) const { return reader_.within(rows); }

  // Of a sparse file. Calls add(feature, value), in no order.
  template <class Add>
  void parse_entries(std::int64_t number, Add add) {
    reader_.read(number, [&](const Row& row) {
      for (std::size_t i = 0; i < row.positions.size(); ++i) {
        const std::uint32_t feature = number_at_[row.positions[i]];
        if (feature != ColumnMap::kNoNumber)
          add(feature, number_in(row.cells[i], feature, row.has_slack, style_));
      }
      for (const std::size_t feature : rules_->non_numbers)
        add(feature, value_of(feature, row.cell(positions_[feature])));
    });
  }

  void parse(std::int64_t number, double* values) {
    if (!number_at_.empty()) {
      std::fill_n(values, positions_.size(), absent_);
      return parse_entries(number, [=](std::size_t feature, double value) { values[feature] = value; });
    }
    if (skips_features_) std::fill_n(values, positions_.size(), 0);
    reader_.read(number, [&](const Row& row) {
      for (const std::size_t feature : binary_features_) values[feature] = row.numbers[positions_[feature]];
      parse_numbers(row, values);
      for (const std::size_t feature : other_features_)
        values[feature] = value_of(feature, row.cells[positions_[feature]]);
    });
  }

 private:
  void parse_numbers(Row row, double* values) const {
    const NumberStyle style = style_;
    const std::size_t* const positions = positions_.data();
    for (const std::size_t feature : number_features_)
      values[feature] = number_in(row.cells[positions[feature]], feature, row.has_slack, style);
  }

  [[nodiscard, gnu::always_inline]] double number_in(std::string_view cell, std::size_t feature,
                                                     bool has_slack, NumberStyle style) const {
    // Flags and small counts fill whole columns, so this branch is predicted.
    if (cell.size() == 1 && is_digit(cell[0])) return cell[0] - '0';
    if (has_slack) {
      if (const SimpleNumber number(cell, style); number.is_short()) return number.value();
    }
    return value_of(feature, cell);
  }

  // The first pass has refused every cell that does not fit, except in rows of weight zero.
  [[nodiscard, gnu::noinline]] double value_of(std::size_t feature, std::string_view cell) const {
    const FeatureKind kind = *rules_->kinds[feature];
    if (kind == FeatureKind::number) return parse_number(cell, style_).value_or(kNoValue);
    if (kind == FeatureKind::category) {
      const std::optional<std::uint16_t> code = rules_->code_of(feature, cell, style_);
      if (code) return *code;
      return parse_level(cell, style_) ? rules_->unseen_level : kNoValue;
    }
    TimeReading reading = read_time(cell);
    reading.orders &= rules_->date_orders;
    return reading.orders.any() ? reading.value() : kNoValue;
  }

  const FeatureRules* rules_;
  std::span<const std::size_t> positions_;
  std::span<const std::uint32_t> number_at_;
  double absent_;
  NumberStyle style_;
  std::vector<Want> wants_;
  ChunkReader reader_;
  std::vector<std::size_t> binary_features_;
  std::vector<std::size_t> number_features_;  // in text
  std::vector<std::size_t> other_features_;
  bool skips_features_ = false;
};

void FileFeatures::read_run(TableRows run, double* values, int threads, std::unique_ptr<Parser>& unfinished,
                            const KnownValues* known) const {
  const std::span<const Chunk> chunks = table_->share.chunks_of(run);
  std::unique_ptr<Parser> begun = std::exchange(unfinished, nullptr);
  parallel_for(chunks.size(), threads, [&](std::size_t i, int) {
    std::unique_ptr<Parser> parser =
        i == 0 && begun ? std::move(begun) : std::make_unique<Parser>(*table_, chunks[i], known);
    const TableRows rows = parser->within(run);
    for (std::int64_t row = rows.begin; row < rows.end; ++row)
      parser->parse(row, values + (row - run.begin) * columns());
    if (chunks[i].first_row + chunks[i].rows > run.end) unfinished = std::move(parser);
  });
}

void FileFeatures::read_all(double* values, int threads) const {
  std::unique_ptr<Parser> unfinished;
  read_run(rows_, values, threads, unfinished);
}

MatrixView FileFeatures::shape() const {
  static constexpr SparseRows kZeros{.absent = 0};
  static constexpr SparseRows kGaps{.absent = kNoValue};
  if (!table_->share.is_sparse())
    return MatrixView::row_major(static_cast<const double*>(nullptr), rows_.size(), columns());
  return MatrixView::sparse_rows(absent_value(table_->share, 0) == 0 ? &kZeros : &kGaps, rows_.size(),
                                 columns());
}

SparseMatrix FileFeatures::read_entries(int threads) const { return read_entries(rows_, threads); }

SparseMatrix FileFeatures::read_entries(TableRows run, int threads) const {
  const SparseMatrix empty(columns(), shape().sparse().absent);
  SparseMatrix all = empty;
  all.reserve(run.size(), table_->share.most_entries(run) + run.size() * table_->rules.non_numbers.size());
  for (std::span<const Chunk> chunks = table_->share.chunks_of(run); !chunks.empty();) {
    std::vector parts(std::min<std::size_t>(chunks.size(), 2 * std::max(threads, 1)), empty);
    parallel_for(parts.size(), threads, [&](std::size_t i, int) {
      SparseMatrix part = empty;
      part.reserve(chunks[i].rows, chunks[i].entries);
      Parser parser(*table_, chunks[i]);
      const TableRows rows = parser.within(run);
      for (std::int64_t row = rows.begin; row < rows.end; ++row) {
        parser.parse_entries(row, [&](std::size_t feature, double value) { part.add(feature, value); });
        part.end_row();
      }
      parts[i] = std::move(part);
    });
    for (const SparseMatrix& part : parts) all.append(part);
    chunks = chunks.subspan(parts.size());
  }
  return all;
}

void FileFeatures::scan_entries(const VisitRows& visit) const {
  constexpr std::size_t kEntriesPerRun = std::size_t{1} << 21;
  TableRows run{rows_.begin, rows_.begin};
  std::size_t entries = 0;
  for (const Chunk& chunk : table_->share.chunks_of(rows_)) {
    run.end = std::min(chunk.first_row + chunk.rows, rows_.end);
    entries += chunk.entries + chunk.rows * (table_->rules.non_numbers.size() + 1);
    if (entries < kEntriesPerRun && run.end < rows_.end) continue;
    visit(run.begin - rows_.begin, read_entries(run, default_threads()).view());
    run.begin = run.end;
    entries = 0;
  }
}

void FileFeatures::scan_runs(const KnownValues* known, const VisitRows& visit) const {
  if (table_->share.is_sparse()) return scan_entries(visit);
  const std::size_t most_rows = std::min(rows_.size(), kBytesPerRun / (columns() * sizeof(double)) + 1);
  const auto values = std::make_unique_for_overwrite<double[]>(most_rows * columns());
  std::unique_ptr<Parser> unfinished;
  for (TableRows run{rows_.begin, rows_.begin}; run.end < rows_.end;) {
    run = {run.end, std::min<std::int64_t>(run.end + most_rows, rows_.end)};
    read_run(run, values.get(), default_threads(), unfinished, known);
    visit(run.begin - rows_.begin, MatrixView::row_major(values.get(), run.size(), columns()));
  }
}

std::vector<double> FileFeatures::gather(std::span<const std::uint32_t> rows) const {
  std::vector<double> values(rows.size() * columns());
  const auto first_from = [&](std::int64_t row) -> std::size_t {
    return std::lower_bound(rows.begin(), rows.end(), row - rows_.begin) - rows.begin();
  };
  const std::span<const Chunk> chunks = table_->share.chunks_of(rows_);
  parallel_for(chunks.size(), default_threads(), [&](std::size_t i, int) {
    const std::size_t begin = first_from(chunks[i].first_row);
    const std::size_t end = first_from(chunks[i].first_row + chunks[i].rows);
    if (begin == end) return;
    Parser parser(*table_, chunks[i]);
    for (std::size_t k = begin; k < end; ++k) parser.parse(rows_.begin + rows[k], &values[k * columns()]);
  });
  return values;
}

}  // namespace shardboost
