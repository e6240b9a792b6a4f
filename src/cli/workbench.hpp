#pragma once

#include <filesystem>
#include <optional>
#include <span>

#include "cli/command.hpp"
#include "cli/devices.hpp"
#include "cli/summary.hpp"
#include "core/dataset.hpp"
#include "core/folds.hpp"
#include "core/trainer.hpp"
#include "io/table.hpp"

namespace shardboost {

// The tables, device and trainer of a command that trains. Every call is collective.
class Workbench {
 public:
  // With `folds` the training rows are cross-validated; without, they are scored on --valid if it is given.
  Workbench(const Invocation& invocation, bool classes, const std::optional<FoldSpec>& folds,
            const Demand& demand);

  [[nodiscard]] Trainer& trainer() { return trainer_; }

  // Trains alone, showing progress. Throws InputError if training cannot go on.
  TrialResult train(const TrialRequest& request);
  void write_out_of_fold(std::span<const Model> models, const std::filesystem::path& path) const;

  // The parts that all commands share, as they stand now.
  [[nodiscard]] Summary summary() const;

 private:
  // In the order of their making: what is quick to refuse comes before the tables are read.
  const Invocation& invocation_;
  std::size_t budget_bytes_;
  std::optional<Gpu> gpu_;
  Table training_;
  Table validation_;
  Dataset data_;
  OpenedBackend opened_;
  Trainer trainer_;
};

// The parameters of a command that searches nothing.
Params fixed_params(const Invocation& invocation);

}  // namespace shardboost
