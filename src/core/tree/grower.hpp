#pragma once

#include <future>
#include <span>
#include <vector>

#include "core/backend.hpp"
#include "core/data/device_table.hpp"
#include "core/memory/workspace.hpp"
#include "core/tree/histogram_exchange.hpp"
#include "shardboost/model.hpp"

namespace shardboost {

struct TreeOrder {
  TreeTask task;
  Tree* destination = nullptr;  // null if only the margins are wanted
  // The host's, which mask no feature for being another rank's.
  const std::uint32_t* feature_places = nullptr;
  std::span<const Derivatives> derivatives{};  // if they are worked out on the host
  bool diverged = false;  // set by the grower: its gradients were too large, and it added nothing
};

// Grows trees a wave at a time, and adds them to their jobs' margins.
class Grower {
 public:
  Grower(Backend& backend, const DeviceTable& table, const Workspace& workspace, int rank);
  Grower(const Grower&) = delete;
  Grower& operator=(const Grower&) = delete;
  ~Grower();

  // Collective. The trees may still be on their way to their destinations until finish_trees().
  void grow(std::span<TreeOrder> orders);
  void finish_trees();

 private:
  [[nodiscard]] std::size_t trees_in_next_wave(std::span<const TreeOrder> orders) const;
  void start_wave(std::span<const TreeOrder> orders);
  void store_derivatives(std::span<const TreeOrder> orders, std::span<TreeTask> tasks);
  void sample_by_gradient(std::span<TreeTask> tasks);
  Load grow_in_stages(std::span<const TreeOrder> orders);
  Load grow_shapes();
  void start_step(Lane& lane);
  void finish_step(Lane& lane);
  void search_histograms(const Wave& wave, const Load& load);
  void set_leaves(std::uint32_t nodes);
  void find_medians(std::uint32_t nodes);
  void deliver(std::span<TreeOrder> orders, const Load& last);
  void assemble_trees();

  Backend* backend_;
  const DeviceTable* table_;
  const Workspace* workspace_;
  Wave wave_;
  std::vector<TreeTask> tasks_;  // the wave's
  std::unique_ptr<ResidentGrower> resident_;
  HistogramExchange exchange_;
  std::uint32_t searches_before_small_nodes_;
  std::size_t cleared_builds_ = 0;
  std::uint32_t nodes_per_tree_ = 1024;  // in the last wave
  // Of the wave that is on its way to the host:
  std::vector<Tree*> destinations_;
  std::vector<Load> nodes_before_;
  std::span<GrownNode> grown_;
  std::unique_ptr<std::byte[]> grown_bytes_;  // NOLINT(modernize-avoid-c-arrays): left uninitialised
  std::vector<std::uint16_t> grown_levels_;
  std::vector<std::future<void>> assemblies_;  // last, since they read the rest
};

}  // namespace shardboost
