#pragma once

#include <cstddef>
#include <vector>

#include "core/data/dataset.hpp"

namespace shardboost {

// The training rows that cuts are found from: one, chosen by hash, from each of equal runs of the whole
// table.
class CutSample {
 public:
  // Collective.
  explicit CutSample(const Dataset& data);
  CutSample(const CutSample&) = delete;
  CutSample& operator=(const CutSample&) = delete;
  ~CutSample() = default;

  // On all ranks.
  [[nodiscard]] std::size_t rows() const { return rows_; }
  // Collective. Fills `values` with [feature][row], for `count` features from `first`.
  void gather(std::size_t first, std::size_t count, double* values) const;

 private:
  Communicator* ranks_;
  std::size_t rows_;
  std::vector<RowIndex> own_rows_;
  std::vector<double> storage_;  // their values, if the table is not in host memory
  MatrixView own_;
};

}  // namespace shardboost
