#include "core/means/target_means.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/data/sparse_rows.hpp"
#include "core/model/mean_tables.hpp"
#include "core/tree/constraints.hpp"
#include "core/util/interruption.hpp"
#include "core/util/parallel.hpp"

namespace shardboost {
namespace {

// With fewer, every split into sets is cheap to find and hard to overfit.
constexpr std::size_t kFewestLevelsForMeans = 5;
constexpr std::size_t kMostPairedCategories = 16;

bool enters_by_means(const Cells& category) { return category.count > kFewestLevelsForMeans; }

}  // namespace

// Some of the columns for the training or the validation rows, after the data's own if it `has_own`.
class TargetMeans::Source final : public FeatureSource {
 public:
  Source(const TargetMeans& means, bool of_validation, std::span<const Column> columns, bool has_own)
      : means_(means),
        rows_(of_validation ? means.data_.validation() : means.data_.training()),
        first_row_(of_validation ? means.data_.training().size() : 0),
        columns_(columns),
        own_(has_own ? means.own_features_ : 0) {}

  [[nodiscard]] LabeledRows rows() const {
    MatrixView shape{.rows = rows_.size(), .columns = own_ + columns_.size()};
    if (own_ != 0 && rows_.features.is_sparse())
      shape = MatrixView::sparse_rows(&rows_.features.sparse(), shape.rows, shape.columns);
    return {.features = shape,
            .labels = rows_.labels,
            .weights = rows_.weights,
            .offsets = rows_.offsets,
            .queries = rows_.queries,
            .source = this};
  }

  void scan(const VisitRows& visit) const override {
    constexpr std::size_t kValuesAtOnce = std::size_t{1} << 21;
    const std::size_t width = own_ + columns_.size();
    std::vector<double> values;
    const auto extend = [&](std::size_t first, const MatrixView& run) {
      if (run.is_sparse()) return extend_entries(first, run, visit);
      for (std::size_t done = 0; done < run.rows; done += values.size() / width) {
        values.resize(std::min(divide_up(kValuesAtOnce, width), run.rows - done) * width);
        parallel_ranges(values.size() / width, kRowsPerChunk / 8, default_threads(),
                        [&](std::size_t begin, std::size_t end, int) {
                          for (std::size_t row = begin; row < end; ++row) {
                            double* next = &values[row * width];
                            for (std::size_t feature = 0; feature < own_; ++feature)
                              *next++ = run.at(done + row, feature);
                            for (const Column& column : columns_)
                              *next++ = means_.value(column, first_row_ + first + done + row);
                          }
                        });
        visit(first + done, MatrixView::row_major(values.data(), values.size() / width, width));
      }
    };
    if (own_ == 0) return extend(0, {.rows = rows_.size()});
    scan_on_host(rows_.features, rows_.source, extend);
  }

 private:
  void extend_entries(std::size_t first, const MatrixView& run, const VisitRows& visit) const {
    constexpr std::size_t kRowsAtOnce = std::size_t{1} << 15;
    for (std::size_t done = 0; done < run.rows; done += kRowsAtOnce) {
      SparseMatrix entries(own_ + columns_.size(), run.sparse().absent);
      for (std::size_t row = done; row < std::min(done + kRowsAtOnce, run.rows); ++row, entries.end_row()) {
        for_each_entry(run, row, [&](std::size_t feature, double value) { entries.add(feature, value); });
        for (std::size_t i = 0; i < columns_.size(); ++i)
          entries.add(own_ + i, means_.value(columns_[i], first_row_ + first + row));
      }
      visit(first + done, entries.view());
    }
  }

  const TargetMeans& means_;
  const LabeledRows& rows_;
  std::size_t first_row_;
  std::span<const Column> columns_;
  std::size_t own_;
};

TargetMeans::TargetMeans(const Dataset& data) : data_(data), own_features_(data.schema().features.size()) {}

TargetMeans::~TargetMeans() = default;

std::unique_ptr<TargetMeans> TargetMeans::make(const Dataset& data, std::span<const Fold> folds,
                                               const Demand& demand) {
  if (!demand.target_means && demand.category_pairs == 0) return nullptr;
  Schema schema = data.schema();
  std::vector<std::uint32_t> categories;
  for (std::uint32_t feature = 0; feature < schema.features.size(); ++feature) {
    if (splits_by_sets(schema, feature, kNewestRules) && schema.types[feature].codes() > 1)
      categories.push_back(feature);
  }
  if (categories.empty()) return nullptr;

  auto means = std::make_unique<TargetMeans>(data);
  means->categories_ = read_cells(data, categories);
  for (const Fold& fold : folds) means->add_columns(&fold, demand);
  means->add_columns(nullptr, demand);
  if (means->columns_.empty()) return nullptr;

  schema.features.resize(schema.features.size() + means->columns_.size());
  schema.types.resize(schema.features.size());
  for (const bool of_validation : {false, true})
    means->sources_.push_back(std::make_unique<Source>(*means, of_validation, means->columns_, true));
  means->table_.emplace(data.ranks(), std::move(schema), means->sources_[0]->rows(),
                        means->sources_[1]->rows());
  return means;
}

void TargetMeans::add_columns(const Fold* fold, const Demand& demand) {
  const std::size_t number = inner_folds_.size();
  inner_folds_.push_back(deal_inner_folds(data_, fold));
  std::vector<LabelSums> targets;
  while (targets.size() < count_targets(data_))
    targets.emplace_back(data_, inner_folds_.back(), targets.size());

  for (const Cells& category : categories_) {
    if (!demand.target_means || !enters_by_means(category)) continue;
    Interruption::poll();
    for (const LabelSums& target : targets)
      columns_.push_back({&category, number, {}, target.means(category)});
    // It tells how far to trust the means, and is often telling itself.
    columns_.push_back({&category, number, {}, {targets.front().counts(category)}});
  }
  int place = 0;
  for (const Cells* pair : best_pairs(targets, demand.category_pairs)) {
    for (const LabelSums& target : targets) columns_.push_back({pair, number, place, target.means(*pair)});
    ++place;
  }
}

// Those that explain the most beyond what their two categories do alone.
std::vector<const Cells*> TargetMeans::best_pairs(std::span<const LabelSums> targets, int count) {
  if (count == 0) return {};
  const auto explained = [&](const Cells& cells) {
    double sum = 0;
    for (const LabelSums& target : targets) sum += target.explained(cells);
    return sum;
  };
  std::vector<double> alone;
  std::vector<std::pair<double, std::pair<std::size_t, std::size_t>>> ranked;
  for (std::size_t second = 0; second < std::min(categories_.size(), kMostPairedCategories); ++second) {
    Interruption::poll();
    alone.push_back(explained(categories_[second]));
    for (std::size_t first = 0; first < second; ++first) {
      const double together = explained(hashed_pair_cells(categories_[first], categories_[second]));
      ranked.push_back({alone[first] + alone[second] - together, {first, second}});
    }
  }
  std::ranges::sort(ranked);
  ranked.resize(std::min<std::size_t>(ranked.size(), count));
  std::vector<const Cells*> best;
  for (const auto& [loss, places] : ranked) {
    if (!pairs_.contains(places))
      pairs_.emplace(places, pair_cells(data_, categories_[places.first], categories_[places.second]));
    best.push_back(&pairs_.at(places));
  }
  return best;
}

double TargetMeans::value(const Column& column, std::size_t row) const {
  const std::vector<std::uint8_t>& inner_folds = inner_folds_[column.fold];
  const std::uint8_t inner = row < inner_folds.size() ? inner_folds[row] : kInnerFolds;
  const std::uint32_t cell = column.cells->of_row[row];
  if (column.values.size() > 1) return column.values[inner][cell];
  return column.values.front()[cell] - (inner < kInnerFolds ? 1 : 0);  // a new row is not counted either
}

void TargetMeans::add_cuts(Cuts& cuts, int max_bin, int rules_version) const {
  Schema schema = data_.schema();
  schema.types.clear();
  // A category at a time, since the rows that are sampled depend on how many columns there are.
  for (auto first = columns_.begin(); first != columns_.end();) {
    const auto end = std::find_if(first, columns_.end(), [&](const Column& column) {
      return column.cells != first->cells || column.fold != first->fold;
    });
    const Source source(*this, false, {first, end}, false);
    schema.features.resize(end - first);
    const Dataset columns(data_.ranks(), schema, source.rows());
    cuts.append(find_cuts(columns, max_bin, rules_version));
    first = end;
  }
}

Demand TargetMeans::demand_on_table(Demand demand) const {
  const auto all = static_cast<double>(own_features_ + columns_.size());
  const auto of_one_job =
      static_cast<double>(own_features_ + divide_up(columns_.size(), inner_folds_.size()));
  demand.least_column_share *= own_features_ / all;
  demand.most_column_share *= of_one_job / all;
  return demand;
}

std::vector<std::uint32_t> TargetMeans::features_for(const TrialRequest& request,
                                                     std::optional<std::size_t> fold) const {
  const Params& params = request.params;
  const auto is_allowed = [&](std::uint32_t feature) {
    return request.features.empty() || std::ranges::binary_search(request.features, feature);
  };
  std::vector<std::uint64_t> masks = interaction_masks(params, data_.schema());
  add_masks(masks);
  const std::size_t words = interaction_words(params);
  const auto may_meet = [&](std::size_t feature) {
    return words == 0 || std::any_of(&masks[feature * words], masks.data() + (feature + 1) * words,
                                     [](std::uint64_t sets) { return sets != 0; });
  };

  std::vector<std::uint32_t> features;
  for (std::uint32_t feature = 0; feature < own_features_; ++feature) {
    if (is_allowed(feature)) features.push_back(feature);
  }
  for (std::uint32_t feature = own_features_; const Column& column : columns_) {
    const bool is_asked_for = column.pair ? *column.pair < params.category_pairs && may_meet(feature)
                                          : params.category_encoding != CategoryEncoding::sets;
    if (is_asked_for && column.fold == fold.value_or(inner_folds_.size() - 1) &&
        std::ranges::all_of(column.cells->features, is_allowed)) {
      features.push_back(feature);
      if (!column.pair && params.category_encoding == CategoryEncoding::means)
        std::erase(features, column.cells->features[0]);
    }
    ++feature;
  }
  return features;
}

void TargetMeans::add_masks(std::vector<std::uint64_t>& masks) const {
  const std::size_t words = masks.size() / own_features_;
  for (const Column& column : columns_) {
    const std::vector<std::uint32_t>& features = column.cells->features;
    for (std::size_t word = 0; word < words; ++word)
      masks.push_back(masks[features.front() * words + word] & masks[features.back() * words + word]);
  }
}

void TargetMeans::add_weights(std::vector<double>& weights) const {
  if (weights.empty()) return;
  for (const Column& column : columns_) weights.push_back(weights[column.cells->features.front()]);
}

MeanTable TargetMeans::table_of(const Column& column) {
  const Cells& cells = *column.cells;
  const std::vector<double>& values = column.values.back();
  if (!column.pair) return {cells.features, {}, values};
  MeanTable table{cells.features, {}, {}};
  for (std::size_t cell = 1; cell < cells.count; ++cell) {
    if (values[cell] == 0) continue;
    table.keys.push_back(cells.keys[cell - 1]);
    table.values.push_back(values[cell]);
  }
  return table;
}

void TargetMeans::translate(Model& model) const {
  // Tables are numbered in the order of their first use, so a model is the same after a checkpoint.
  const std::vector<MeanTable> earlier = std::exchange(model.means, {});
  std::vector<std::int32_t> indexes(earlier.size() + columns_.size(), -1);
  for (Tree& tree : model.trees) {
    for (std::size_t i = 0; i < tree.size(); ++i) {
      TreeNode& node = tree.nodes[i];
      const bool is_new = node.feature >= own_features_;
      if (!is_new && node.kind != SplitKind::means) continue;
      const std::size_t source = is_new ? earlier.size() + node.feature - own_features_ : tree.mean_tables[i];
      if (indexes[source] < 0)
        indexes[source] =
            index_among(model.means, is_new ? table_of(columns_[source - earlier.size()]) : earlier[source]);
      const MeanTable& table = model.means[indexes[source]];
      tree.mean_tables.resize(tree.size(), -1);
      tree.mean_tables[i] = indexes[source];
      node.kind = SplitKind::means;
      node.feature = table.features.front();
      node.missing_left = (table.is_pair() ? 0 : table.values.front()) <= node.value ? 1 : 0;
    }
  }
}

void TargetMeans::untranslate(std::deque<Tree>& trees, std::span<const MeanTable> tables,
                              std::span<const std::uint32_t> places) const {
  if (trees.empty()) return;
  std::vector<std::uint32_t> features(tables.size());
  for (std::size_t feature = places.size(); feature-- > own_features_;) {
    if (places[feature] == places.size()) continue;
    const auto found = std::ranges::find(tables, table_of(columns_[feature - own_features_]));
    if (found != tables.end()) features[found - tables.begin()] = feature;
  }
  for (Tree& tree : trees) {
    for (std::size_t i = 0; i < tree.mean_tables.size(); ++i) {
      if (tree.mean_tables[i] < 0) continue;
      tree.nodes[i].kind = SplitKind::threshold;
      tree.nodes[i].feature = features[tree.mean_tables[i]];
    }
    tree.mean_tables.clear();
  }
}

}  // namespace shardboost
