#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/data/dataset.hpp"

namespace shardboost {

// The training rows that cuts are found from: one, chosen by hash, from each of equal runs of the whole
// table. If weights count, half the sample is drawn by weight, so that heavy rows are never left out.
class CutSample {
 public:
  // Collective.
  CutSample(const Dataset& data, bool by_weight);
  CutSample(const CutSample&) = delete;
  CutSample& operator=(const CutSample&) = delete;
  ~CutSample() = default;

  // On all ranks.
  [[nodiscard]] std::size_t rows() const { return rows_; }
  // By row, integers in proportion to the weight that it stands for, whose sum fits 32 bits. Empty if all
  // are 1.
  [[nodiscard]] std::span<const std::uint32_t> weights() const { return weights_; }
  // Collective. Fills `values` with [feature][row], for `count` features from `first`.
  template <class Value>
  void gather(std::size_t first, std::size_t count, Value* values) const;
  // Collective. Whether Value may be float.
  [[nodiscard]] bool holds_floats() const;

 private:
  void draw_by_weight(const Dataset& data);

  Communicator* ranks_;
  std::size_t rows_;
  std::vector<RowIndex> own_rows_;
  std::vector<std::uint32_t> weights_;
  std::vector<double> storage_;  // their values, if the table is not in host memory
  MatrixView own_;
};

}  // namespace shardboost
