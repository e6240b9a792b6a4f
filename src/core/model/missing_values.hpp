#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "shardboost/matrix.hpp"
#include "shardboost/model.hpp"

// A node that saw no missing value sends one to its larger child, which is no more than a guess. So
// prediction warns of missing values in a feature that had none in training.

namespace shardboost {

// At prediction, in place of NaN, so that it is not counted as missing too. It goes the same way.
inline constexpr double kUnseenLevel = -1;

// Sets Schema::had_missing of a finished model, given the features that had missing values in its training.
void record_missing_values(Model& model, std::span<const std::uint32_t> had_missing);

// Watches the features that the model splits on, and that had no missing value in training.
class MissingValueWatch {
 public:
  explicit MissingValueWatch(const Model& model);

  [[nodiscard]] const std::vector<std::uint32_t>& features() const { return features_; }
  // Adds to `counts`, which has one for each of features(), the NaNs of these rows in host memory.
  void count(const MatrixView& rows, std::span<std::int64_t> counts) const;
  [[nodiscard]] std::vector<std::string> warnings(const Schema& schema, std::span<const std::int64_t> counts,
                                                  std::int64_t rows) const;

 private:
  std::vector<std::uint32_t> features_;
};

// For rows that come without offsets to a model of Schema::unnamed_offset.
std::string missing_offset_warning();

}  // namespace shardboost
