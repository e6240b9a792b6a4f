#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/backend.hpp"
#include "core/data/device_table.hpp"
#include "core/memory/workspace.hpp"

// DART and random forests change the weights of earlier rounds as they go. Trees are kept as they were grown.
// Their weights follow from the parameters alone, so those of any earlier round can be had again.
namespace shardboost {

inline bool reweighs_rounds(const Params& params) { return params.boosting != Boosting::gbdt; }

// What one round does.
struct Reweighting {
  std::vector<int> dropped{};  // DART's own rounds that the new trees are fitted without
  std::vector<double> dropped_scales{};
  double kept = 1;  // what those rounds, or all of a forest's, are then multiplied by
  double own = 1;   // and the learning rate of the new trees
};

class RoundWeights {
 public:
  // As they are after `own_rounds`. DART never drops the `earlier_rounds` of an initial model.
  RoundWeights(Params params, int earlier_rounds, int own_rounds);

  Reweighting add_round();
  // What a round's leaves have been multiplied by since it was grown. It counts the earlier rounds too.
  [[nodiscard]] double scale_of(int round) const;

 private:
  [[nodiscard]] std::vector<int> choose_dropped() const;

  Params params_;
  int earlier_;
  int rounds_;
  std::vector<double> rates_;   // by own round of DART, at which it was grown
  std::vector<double> scales_;  // likewise
};

// One tree as BinnedTrees has it, on the host.
struct BinnedTree {
  std::vector<BinnedNode> nodes;
  std::vector<std::uint16_t> levels;

  // The table has the bins that it was grown with.
  BinnedTree(const Tree& tree, const DeviceTable& table);
};

// Adds scaled trees to each row's sum, in order, and as many at a time as the room holds.
class TreeAdder {
 public:
  TreeAdder(Backend& backend, const DeviceTable& table, const TreeRoom& room, double* sums)
      : backend_(&backend), table_(&table), room_(room), sums_(sums) {}

  void add(const BinnedTree& tree, double scale);
  void finish();

 private:
  Backend* backend_;
  const DeviceTable* table_;
  TreeRoom room_;
  double* sums_;
  std::vector<BinnedRoot> roots_;
  std::vector<BinnedNode> nodes_;
  std::vector<std::uint16_t> levels_;
};

}  // namespace shardboost
