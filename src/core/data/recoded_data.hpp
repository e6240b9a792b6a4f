#pragma once

#include <memory>

#include "core/data/dataset.hpp"
#include "core/memory/demand.hpp"

namespace shardboost {

// A dataset as it is to be binned, with zeros in place of its missing numbers or the reverse. Values are
// changed as they are read, so no copy is held. The original must outlive it.
class RecodedData {
 public:
  // Collective.
  RecodedData(const Dataset& original, Recoding recoding);

  [[nodiscard]] const Dataset& data() const { return data_; }

 private:
  std::unique_ptr<FeatureSource> training_;
  std::unique_ptr<FeatureSource> validation_;
  Dataset data_;
};

}  // namespace shardboost
