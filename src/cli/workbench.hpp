#pragma once

#include <deque>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>

#include "cli/command.hpp"
#include "cli/devices.hpp"
#include "cli/summary.hpp"
#include "cli/table_supply.hpp"
#include "core/boosting/trainer.hpp"
#include "core/data/dataset.hpp"
#include "core/data/folds.hpp"
#include "search/checkpoints.hpp"

namespace shardboost {

struct Workload {
  bool classes = false;
  std::vector<FoldSpec> folds{};  // one per label; without any, the rows are scored on --valid if it is given
  Demand demand{};
  bool has_separate_trials = false;  // that groups of ranks can take; else all ranks are one group
};

// The tables, device and trainer of a command that trains. It cuts the ranks into groups of --shards, each
// with the whole table; by default the smallest in which that fits. Calls are collective in the world.
class Workbench {
 public:
  Workbench(const Invocation& invocation, const Workload& workload);

  [[nodiscard]] Trainer& trainer() { return *site_->trainer; }
  [[nodiscard]] Communicator& group() const { return *site_->group; }
  [[nodiscard]] std::string device() const { return site_->opened.backend->name(); }
  [[nodiscard]] const Dataset& data(std::size_t label) const { return site_->labels.at(label); }
  [[nodiscard]] const std::vector<Fold>& folds(std::size_t label) const { return site_->folds.at(label); }
  [[nodiscard]] const std::shared_ptr<const Model>& initial_model() const { return initial_model_; }

  // Of the features and the initial model. It is collective in the group, and reads a streamed table again.
  [[nodiscard]] Identity identity() const;
  [[nodiscard]] CheckpointSpec checkpoint_spec(std::size_t label, Identity identity) const;

  // Turns the trainer to another label, on the same binned table.
  void use_label(std::size_t label);
  // Collective in the first group alone.
  void write_out_of_fold(std::span<const Model> models, const std::filesystem::path& path) const;

  // The parts that all commands share, as they stand now.
  [[nodiscard]] Summary summary() const;

 private:
  // What depends on the size of the groups. Each member relies on those before it.
  struct Site {
    std::unique_ptr<Group> group;
    std::shared_ptr<const Tables> tables;
    std::deque<Dataset> labels;
    std::vector<std::vector<Fold>> folds;  // by label
    OpenedBackend opened;
    std::optional<Trainer> trainer;
  };

  void load_site(int shards, TableSupply& supply, const Workload& workload);
  ColumnRoles load_initial_model(ColumnRoles roles);
  void plan_site(Demand demand, std::size_t budget_bytes, int ranks_per_device);

  const Invocation& invocation_;
  std::optional<double> checkpoint_seconds_;
  std::shared_ptr<const Model> initial_model_;
  std::unique_ptr<Site> site_;
  std::size_t label_ = 0;
};

}  // namespace shardboost
