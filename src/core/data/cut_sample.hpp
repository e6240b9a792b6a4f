#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/data/dataset.hpp"
#include "core/data/sparse_sample.hpp"

namespace shardboost {

// The training rows that cuts are found from: one, chosen by hash, from each of equal runs of the whole
// table. If weights count, half the sample is drawn by weight, so that heavy rows are never left out.
class CutSample {
 public:
  // Collective. Of a table that is not in host memory it holds about `most_bytes` at a time.
  CutSample(const Dataset& data, bool by_weight, std::size_t most_bytes);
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
  void gather(std::size_t first, std::size_t count, Value* values);
  // Collective. Whether Value may be float.
  [[nodiscard]] bool holds_floats() const;
  // Collective. In place of gather(), for a table whose cells are mostly `absent`.
  [[nodiscard]] SparseSample by_entries(double absent) const {
    return {*ranks_, own_, source_, absent, weights_};
  }

 private:
  void fetch(std::size_t first, std::size_t count);
  void draw_by_weight(const Dataset& data);

  Communicator* ranks_;
  std::size_t rows_;
  std::vector<RowIndex> own_rows_;
  std::vector<std::uint32_t> weights_;
  MatrixView own_;
  const FeatureSource* source_;
  std::size_t most_bytes_;
  std::vector<double> storage_;  // with a source: their values, of these features
  std::size_t first_fetched_ = 0;
  std::size_t fetched_ = 0;
};

}  // namespace shardboost
