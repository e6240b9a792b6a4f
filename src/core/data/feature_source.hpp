#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "shardboost/matrix.hpp"

namespace shardboost {

// Takes a run of rows, whose values last only for the call, and the number of the first.
using VisitRows = std::function<void(std::size_t first_row, const MatrixView& rows)>;

// The values that each feature of few is known to hold, ascending. Other features have none.
struct KnownValues {
  static constexpr std::size_t kMost = 255;

  std::vector<std::vector<double>> lists;
  std::span<const std::uint32_t> places;  // in `lists`, by feature

  [[nodiscard]] std::span<const double> operator[](std::size_t feature) const {
    return lists[places[feature]];
  }
};

// One rank's feature values, where they are not held in host memory. No call is collective.
class FeatureSource {
 public:
  virtual ~FeatureSource() = default;

  // Visits all rows in order, on the calling thread.
  virtual void scan(const VisitRows& visit) const = 0;
  // The values of these ascending rows, row-major. Unless it is overridden, it scans for them.
  [[nodiscard]] virtual std::vector<double> gather(std::span<const std::uint32_t> rows) const;
  // As scan(), on the host. It may leave out the rows whose values are all known, and give any values for
  // the features that have no known ones.
  virtual void scan_beyond(const KnownValues& /*known*/, const VisitRows& visit) const { scan(visit); }
};

// Visits the rows of `features` in order. With a `source`, `features` has no data: it gives the shape and
// the absent value of sparse rows, and may pick ascending rows of the source.
void scan_features(const MatrixView& features, const FeatureSource* source, const VisitRows& visit);
// Likewise, but rows that are in a GPU's memory are fetched from it.
void scan_on_host(const MatrixView& features, const FeatureSource* source, const VisitRows& visit);
// Likewise, with FeatureSource::scan_beyond().
void scan_beyond(const MatrixView& features, const FeatureSource* source, const KnownValues& known,
                 const VisitRows& visit);

}  // namespace shardboost
