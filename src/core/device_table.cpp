#include "core/device_table.hpp"

#include <algorithm>
#include <utility>

#include "core/bin_layout.hpp"

namespace shardboost {
namespace {

// Replaces each threshold by the number of the fine bin that it ends.
Cuts in_fine_bins(Cuts coarse, const Cuts& fine) {
  for (std::size_t feature = 0; feature < coarse.size(); ++feature) {
    const std::vector<double>& all = fine[feature].thresholds;
    for (double& threshold : coarse[feature].thresholds) {
      threshold = static_cast<double>(std::ranges::lower_bound(all, threshold) - all.begin() + 1);
    }
  }
  return coarse;
}

}  // namespace

DeviceTable::DeviceTable(Backend& backend, Arena& arena, const Capacity& capacity, const Dataset& data,
                         Cuts cuts, std::span<const Fold> folds)
    : backend_(&backend),
      memory_(take_table_memory(arena, capacity)),
      derives_(capacity.fine_bin_bytes != 0),
      finest_cuts_(std::move(cuts)),
      table_{.bins = memory_.bins,
             .columns = memory_.columns,
             .group_starts = memory_.group_starts,
             .labels = memory_.labels,
             .weights = memory_.weights,
             .rows = static_cast<RowIndex>(data.training().size() + data.validation().size()),
             .training_rows = static_cast<RowIndex>(data.training().size()),
             .features = static_cast<std::uint32_t>(capacity.features),
             .first_row = data.first_row(),
             .total_rows = data.total_training_rows(),
             .weight_scale = data.training_weights().scale} {
  finest_ = table_;
  finest_.bins = derives_ ? memory_.fine_bins : memory_.bins;
  finest_.two_byte = BinLayout(finest_cuts_).bin_bytes == 2;

  backend.stage("upload and binning", [&] {
    const CutsView cuts_view = upload_cuts(finest_cuts_);
    RowIndex first = 0;
    for (const LabeledRows* part : {&data.training(), &data.validation()}) {
      if (part->size() == 0) continue;
      backend.bin_rows(finest_, first, part->features, cuts_view);
      if (part->weights.rows != 0 && capacity.weights) {
        backend.upload_column(memory_.weights + first, part->weights);
      } else if (capacity.weights) {
        backend.fill(memory_.weights + first, part->size(), bits_as<std::uint64_t>(1.0));
      }
      first += part->size();
    }
    upload_labels(data, folds);
    if (!derives_) adopt_layout();
  });
}

void DeviceTable::upload_labels(const Dataset& data, std::span<const Fold> folds) {
  backend_->upload_column(memory_.labels, data.training().labels);
  backend_->upload_column(memory_.labels + table_.training_rows, data.validation().labels);
  for (std::size_t fold = 0; fold < folds.size(); ++fold) {
    upload<Role>(*backend_, memory_.roles + fold * table_.training_rows, folds[fold]);
  }
}

void DeviceTable::use_max_bin(int max_bin) {
  if (std::exchange(max_bin_, max_bin) == max_bin || !derives_) return;
  backend_->stage("coarsening", [&] {
    derived_cuts_ = coarsen(finest_cuts_, max_bin);
    table_.two_byte = BinLayout(derived_cuts_).bin_bytes == 2;
    backend_->coarsen(table_, finest_, upload_cuts(in_fine_bins(derived_cuts_, finest_cuts_)));
    adopt_layout();
  });
}

std::size_t DeviceTable::histogram_words(std::size_t planes) const {
  return BinLayout(cuts()).histogram_words(planes);
}

CutsView DeviceTable::upload_cuts(const Cuts& cuts) {
  std::vector<double> thresholds;
  std::vector<std::size_t> starts{0};
  for (const FeatureCuts& feature : cuts) {
    thresholds.insert(thresholds.end(), feature.thresholds.begin(), feature.thresholds.end());
    starts.push_back(thresholds.size());
  }
  upload<double>(*backend_, memory_.thresholds, thresholds);
  upload<std::size_t>(*backend_, memory_.threshold_starts, starts);
  return {memory_.thresholds, memory_.threshold_starts};
}

void DeviceTable::adopt_layout() {
  const BinLayout layout(cuts());
  table_.two_byte = layout.bin_bytes == 2;
  table_.most_bins = layout.most_bins;
  upload<std::uint32_t>(*backend_, memory_.group_starts, layout.group_starts);
  if (table_.columns != nullptr) backend_->copy_columns(table_);
}

}  // namespace shardboost
