#include "core/data/feature_source.hpp"

#include <algorithm>

#include "core/data/sparse_rows.hpp"

namespace shardboost {
namespace {

// Passes on the `picked` ones of the rows that it is given, under their numbers among those.
VisitRows only_picked(std::span<const std::uint32_t> picked, const VisitRows& visit) {
  return [=, done = std::size_t{0}, within = std::vector<std::uint32_t>()](std::size_t first_row,
                                                                           MatrixView run) mutable {
    while (done < picked.size() && picked[done] < first_row) ++done;
    within.clear();
    for (std::size_t i = done; i < picked.size() && picked[i] < first_row + run.rows; ++i) {
      within.push_back(picked[i] - first_row);
    }
    if (within.empty()) return;
    run.picked_rows = within.data();
    run.rows = within.size();
    visit(done, run);
    done += within.size();
  };
}

}  // namespace

std::vector<double> FeatureSource::gather(std::span<const std::uint32_t> rows) const {
  std::vector<double> values;
  scan(only_picked(rows, [&](std::size_t first, const MatrixView& run) {
    values.resize(rows.size() * run.columns);
    for (std::size_t row = 0; row < run.rows; ++row) copy_row(run, row, &values[(first + row) * run.columns]);
  }));
  return values;
}

void scan_features(const MatrixView& features, const FeatureSource* source, const VisitRows& visit) {
  if (features.rows == 0) return;
  if (source == nullptr) return visit(0, features);
  if (features.picked_rows == nullptr) return source->scan(visit);
  source->scan(only_picked({features.picked_rows, features.rows}, visit));
}

void scan_on_host(const MatrixView& features, const FeatureSource* source, const VisitRows& visit) {
  if (features.gpu < 0) return scan_features(features, source, visit);
  constexpr std::size_t kValuesPerFetch = std::size_t{1} << 22;
  const std::size_t at_once = kValuesPerFetch / features.columns + 1;
  for (std::size_t first = 0; first < features.rows; first += at_once) {
    std::vector<std::uint32_t> rows(std::min(at_once, features.rows - first));
    for (std::size_t i = 0; i < rows.size(); ++i)
      rows[i] = features.picked_rows != nullptr ? features.picked_rows[first + i] : first + i;
    visit(first, MatrixView::row_major(source->gather(rows).data(), rows.size(), features.columns));
  }
}

void scan_beyond(const MatrixView& features, const FeatureSource* source, const KnownValues& known,
                 const VisitRows& visit) {
  if (source == nullptr || features.rows == 0) return scan_features(features, source, visit);
  source->scan_beyond(known, features.picked_rows != nullptr
                                 ? only_picked({features.picked_rows, features.rows}, visit)
                                 : visit);
}

}  // namespace shardboost
