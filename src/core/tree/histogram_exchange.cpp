#include "core/tree/histogram_exchange.hpp"

#include <algorithm>

namespace shardboost {

std::size_t packed_part_bins(const BinLayout& layout, std::uint32_t parts) {
  std::vector<std::size_t> filled(parts);
  for (std::uint32_t feature = 0; feature < layout.feature_bins.size(); ++feature)
    filled[part_of(feature, parts)] += layout.feature_bins[feature];
  return std::ranges::max(filled);
}

HistogramExchange::HistogramExchange(Backend& backend, const Workspace& workspace, const BinLayout& layout,
                                     int rank)
    : backend_(&backend),
      packing_(workspace.packing),
      features_(workspace.packed_features),
      feature_bins_(layout.feature_bins) {
  packing_.own_part = rank % packing_.parts;
}

void HistogramExchange::start_wave(const Wave& wave, std::span<const FeatureSample> samples) {
  if (packing_.words == nullptr) return;
  trees_.clear();
  std::vector<PackedFeature> features;
  for (const FeatureSample& sample : samples) {
    const PackedFeature* first = features_ + features.size();
    std::vector<std::uint32_t> filled(packing_.parts);
    for (std::uint32_t feature = 0; feature < feature_bins_.size(); ++feature) {
      std::uint32_t& bins = filled[part_of(feature, packing_.parts)];
      features.push_back({bins, sample.tree_has(feature) ? feature_bins_[feature] : 0});
      bins += features.back().bins;
    }
    trees_.push_back({first, std::size_t{std::ranges::max(filled)} * wave.planes});
  }
  upload<PackedFeature>(*backend_, features_, features);
}

void HistogramExchange::sum_histograms(const Wave& wave, const Load& load) {
  if (packing_.words != nullptr) backend_->stage("sums over ranks", [&] { pack_and_sum(wave, load); });
}

void HistogramExchange::pack_and_sum(const Wave& wave, const Load& load) {
  const std::vector<Load> before = loads_before(*backend_, wave, load);
  packing_.part_words = 0;
  for (std::size_t tree = 0; tree < trees_.size(); ++tree) {
    trees_[tree].first_word = packing_.part_words;
    packing_.part_words += (before[tree + 1].builds - before[tree].builds) * trees_[tree].build_words;
  }
  upload<PackedTree>(*backend_, packing_.trees, trees_);

  const std::size_t words = packing_.parts * packing_.part_words;
  if (packing_.parts > 1) clear(*backend_, packing_.words, words);  // the lesser parts end in padding
  backend_->move_histograms(wave, load, packing_, Direction::out);
  if (packing_.parts > 1) {
    backend_->scatter_over_ranks(packing_.words, words);
  } else {
    sum_over_ranks(*backend_, packing_.words, words);
  }
  backend_->move_histograms(wave, load, packing_, Direction::in);
}

void HistogramExchange::share_splits(const Wave& wave, const Load& load) {
  if (packing_.parts == 1) return;
  backend_->move_splits(wave, load, packing_, Direction::out);
  sum_over_ranks(*backend_, packing_.bids, std::size_t{load.new_nodes} * packing_.parts);
  backend_->move_splits(wave, load, packing_, Direction::in);
}

}  // namespace shardboost
