#include "core/tree/histogram_exchange.hpp"

#include <algorithm>
#include <string_view>
#include <utility>

namespace shardboost {
namespace {

// Sending this much takes about as long as one more collective, and as one more lane's launches.
constexpr std::size_t kWordsWorthFlags = (std::size_t{128} << 10) / kWordBytes;
constexpr std::size_t kWordsWorthALane = (std::size_t{2} << 20) / kWordBytes;
constexpr std::size_t kWavesBetweenTries = 16;

// The room that each build has, in all parts.
struct BuildRoom {
  std::size_t words;
  std::size_t flag_words;
  std::size_t starts;

  BuildRoom(const Packing& packing, std::size_t part_cells, std::size_t planes)
      : words(packing.parts * packing.list_words(part_cells, planes * (kWordBits - 1))),
        flag_words(packing.parts * packing.flag_words(part_cells)),
        starts(packing.parts * divide_up<std::size_t>(part_cells, kTileCells) + 2) {}
};

}  // namespace

std::size_t packed_part_cells(const BinLayout& layout, std::uint32_t parts) {
  std::vector<std::size_t> filled(parts);
  for (std::uint32_t feature = 0; feature < layout.feature_bins.size(); ++feature)
    filled[part_of(feature, parts)] += layout.feature_bins[feature];
  return std::ranges::max(filled);
}

Packing take_packing(Arena& arena, const Capacity& capacity) {
  constexpr std::string_view kPurpose = "sums over ranks";
  Packing packing{.ranks = static_cast<std::uint32_t>(capacity.ranks),
                  .parts = static_cast<std::uint32_t>(capacity.parts),
                  .most_cells = static_cast<std::uint32_t>(capacity.part_cells)};
  if (capacity.ranks == 1) return packing;
  const BuildRoom room(packing, capacity.part_cells, capacity.planes);
  const std::size_t builds = capacity.trees * capacity.step.builds;
  const std::size_t lists = capacity.trees * capacity.parts;
  packing.words = arena.take<std::int64_t>(builds * room.words, kPurpose);
  packing.flags = arena.take<std::int64_t>(builds * room.flag_words, kPurpose);
  packing.starts = arena.take<std::size_t>(builds * room.starts, kPurpose);
  packing.lists = arena.take<CellList>(lists, kPurpose);
  packing.places = arena.take<std::uint32_t>(lists * capacity.part_cells, kPurpose);
  packing.bids = arena.take<Split>(capacity.parts > 1 ? lists * capacity.step.new_nodes : 0, kPurpose);
  packing.second_loads = arena.take<Load>(capacity.trees + 1, kPurpose);
  return packing;
}

HistogramExchange::HistogramExchange(Backend& backend, const Workspace& workspace, const DeviceTable& table,
                                     int rank)
    : backend_(&backend),
      packing_(workspace.packing),
      part_cells_(packing_.most_cells),
      features_(table.view().dense.features),
      cells_(packing_.parts) {
  packing_.own_part = rank % packing_.parts;
  if (is_alone()) return;
  for (const auto& block : table.blocks()) {
    block->for_each_cell(workspace.wave.planes, [&](std::size_t place, std::size_t feature) {
      // Features without a lane may be millions, so their cells are sent whether a tree samples them or not.
      const Cell cell{static_cast<std::uint32_t>(place),
                      static_cast<std::uint32_t>(std::min(feature, features_))};
      cells_[part_of(cell.feature, packing_.parts)].push_back(cell);
    });
  }
}

bool HistogramExchange::lists_serve(std::span<const FeatureSample> samples) {
  std::vector<std::uint8_t> sampled;
  for (const FeatureSample& sample : samples) {
    for (std::uint32_t feature = 0; feature < features_; ++feature)
      sampled.push_back(sample.tree_has(feature) ? 1 : 0);
    sampled.push_back(1);
  }
  return std::exchange(sampled_, sampled) == sampled;
}

void HistogramExchange::start_wave(std::span<const FeatureSample> samples) {
  if (is_alone() || lists_serve(samples)) return;
  std::vector<CellList> lists;
  std::vector<std::uint32_t> places(samples.size() * packing_.parts * part_cells_);
  std::size_t end = 0;
  for (std::size_t tree = 0; tree < samples.size(); ++tree) {
    const std::uint8_t* sampled = &sampled_[tree * (features_ + 1)];
    for (const std::vector<Cell>& cells : cells_) {
      const std::size_t first = end;
      for (const Cell& cell : cells) {
        places[end] = cell.place;
        end += sampled[cell.feature];
      }
      lists.push_back({packing_.places + first, static_cast<std::uint32_t>(end - first)});
    }
  }
  packing_.most_cells = std::max(std::ranges::max(lists, {}, &CellList::size).size, 1U);
  upload<CellList>(*backend_, packing_.lists, lists);
  upload<std::uint32_t>(*backend_, packing_.places, std::span(places).first(end));
}

std::vector<Lane> HistogramExchange::divide_into_lanes(const Wave& wave) {
  std::vector<Lane> lanes{{.wave = wave, .packing = packing_}};
  const bool sent_much = sent_words_ > kWordsWorthALane * sent_steps_;
  sent_words_ = sent_steps_ = 0;
  const std::uint32_t trees = wave.trees / wave.vector_size / 2 * wave.vector_size;
  if (!sent_much || trees == 0) return lanes;

  const std::size_t builds = std::size_t{trees} * wave.limits.builds;
  const BuildRoom room(packing_, part_cells_, wave.planes);
  lanes.front().wave.trees = trees;
  lanes.front().is_one_of_two = true;
  Lane& second = lanes.emplace_back(Lane{1, wave, packing_, builds, true});
  second.wave.trees -= trees;
  second.wave.tasks += trees;
  second.wave.root_sums += trees;
  second.wave.loads_before = packing_.second_loads;
  second.wave.built += builds * wave.histogram_words;
  second.packing.words += builds * room.words;
  second.packing.flags += builds * room.flag_words;
  second.packing.starts += builds * room.starts;
  second.packing.lists += std::size_t{trees} * packing_.parts;
  return lanes;
}

// The host learns the size while the device adds up the histograms.
void HistogramExchange::plan_sums(Lane& lane) {
  if (is_alone()) return;
  lane.packing.builds = lane.load.builds;
  lane.packing.skips_empty = false;
  backend_->stage("packing", [&] { backend_->plan_packing(lane.wave, lane.packing); });
}

void HistogramExchange::start_sums(Lane& lane) {
  if (is_alone()) return;
  const Packing& packing = lane.packing;
  const std::size_t words = packing.parts * skip_empty_cells(lane, backend_->planned_words());
  backend_->stage("packing", [&] { backend_->pass_over_tiles(lane.wave, packing, TilePass::pack); });
  const auto sum = [&] {
    if (packing.parts > 1) return backend_->scatter_over_ranks(packing.words, words);
    sum_over_ranks(*backend_, packing.words, words);
  };
  backend_->stage("sums over ranks",
                  [&] { lane.is_one_of_two ? backend_->sum_aside(lane.number, sum) : sum(); });
  sent_words_ += words;
  sent_steps_ += lane.number == 0 ? 1 : 0;
}

// How many cells are empty depends on the table, so a step tries it now and then, and goes on while it pays.
std::size_t HistogramExchange::skip_empty_cells(Lane& lane, std::size_t words) {
  Packing& packing = lane.packing;
  const std::size_t step = lane.steps++;
  if (step >= skipping_pays_.size()) skipping_pays_.resize(step + 1, true);
  if (packing.parts * words < kWordsWorthFlags || !(skipping_pays_[step] || waves_ % kWavesBetweenTries == 0))
    return words;

  const std::size_t flag_words = packing.builds * packing.flag_words(packing.most_cells);
  packing.skips_empty = true;
  backend_->stage("packing", [&] { backend_->pass_over_tiles(lane.wave, packing, TilePass::flag); });
  backend_->stage("sums over ranks",
                  [&] { sum_over_ranks(*backend_, packing.flags, packing.parts * flag_words); });
  backend_->stage("packing", [&] { backend_->plan_packing(lane.wave, packing); });
  const std::size_t occupied_words = backend_->planned_words();
  const std::size_t saved = words - std::min(words, occupied_words + flag_words);
  skipping_pays_[step] = 4 * saved >= words && packing.parts * saved >= kWordsWorthFlags;
  return occupied_words;
}

void HistogramExchange::finish_sums(const Lane& lane) {
  if (is_alone()) return;
  if (lane.is_one_of_two) backend_->stage("sums over ranks", [&] { backend_->join_sum(lane.number); });
  backend_->stage("packing", [&] { backend_->pass_over_tiles(lane.wave, lane.packing, TilePass::unpack); });
}

void HistogramExchange::share_splits(const Lane& lane) {
  if (packing_.parts == 1) return;
  backend_->move_splits(lane.wave, lane.load, packing_, Direction::out);
  sum_over_ranks(*backend_, packing_.bids, std::size_t{lane.load.new_nodes} * packing_.parts);
  backend_->move_splits(lane.wave, lane.load, packing_, Direction::in);
}

// No collective is left under way between waves, so other work may take its turn on the GPUs.
void HistogramExchange::end_wave() {
  ++waves_;
  if (!is_alone()) backend_->wait();
}

}  // namespace shardboost
