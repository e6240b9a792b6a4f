#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/communicator.hpp"
#include "core/data/column_storage.hpp"
#include "core/metric/auc.hpp"
#include "core/model/forest.hpp"
#include "core/tree/packing.hpp"
#include "core/tree/wave.hpp"
#include "core/util/profile.hpp"
#include "shardboost/matrix.hpp"

namespace shardboost {

struct BinnedTrees;
struct Capacity;
struct ShapFrame;
struct ShapView;

using DeviceMemory = std::unique_ptr<std::byte, void (*)(std::byte*)>;

// A device keeps a multiple of this of a table that does not fit it.
inline constexpr std::size_t kKeptUnit = std::size_t{2} << 20;

// How a backend likes its work cut. None of it changes a result.
struct BackendTraits {
  std::int64_t row_groups_to_fill = 0;            // rows times feature groups, over a wave, that keep it busy
  std::size_t histogram_bytes = 0;                // more than this for a wave's histograms buys little
  std::uint32_t small_rows = 0;                   // see StepLimits
  std::uint32_t searches_before_small_nodes = 0;  // in a step; with 0, every step has them
  std::int64_t build_overhead = 0;
  std::int64_t most_trees = 160;  // in a wave
  SparseCosts sparse_costs{};
  bool is_host = false;  // its memory is the host's, and what it leaves outside is on a disk
};

// Grows the shapes of a wave's trees without the host, in place of the steps from plant_roots() on. It leaves
// the nodes and Backend::planned_load() as the last step would. Backend::sum_leaves() then places the rows.
class ResidentGrower {
 public:
  virtual ~ResidentGrower() = default;
  // `tasks` is the host's copy of the wave's.
  virtual void grow(const Wave& wave, std::span<const TreeTask> tasks) = 0;
};

// One device, and the stages of training as it runs them. Pointers are to its memory unless they are called
// `host`. Calls take effect in order, but only those that return something to the host wait for it.
// Its bases are the kernels of the column blocks, which only those call.
class Backend : public DenseKernels, public LevelKernels, public SparseKernels {
 public:
  virtual ~Backend() = default;

  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual BackendTraits traits(std::size_t histogram_words_per_group) const = 0;
  Profile& profile() { return profile_; }

  // Runs `work` as a named stage, for the profile and for tracing tools.
  template <class Work>
  void stage(const char* name, Work work) {
    const auto start = std::chrono::steady_clock::now();
    mark_stage(name);
    work();
    mark_stage(nullptr);
    if (!profile_.enabled()) return;
    wait();
    profile_.add(name, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }

  // Memory.
  [[nodiscard]] virtual std::size_t free_bytes() const = 0;
  [[nodiscard]] virtual std::size_t sort_scratch_bytes(RowIndex rows) const = 0;
  [[nodiscard]] virtual std::size_t query_scratch_bytes(RowIndex /*longest*/, std::size_t /*rows*/) const {
    return 0;
  }
  DeviceMemory allocate(std::size_t bytes) {
    ++allocations_;
    return allocate_uncounted(bytes);
  }
  // Memory that the stages can use, more slowly, and of which only the first `kept_bytes` are the device's
  // own.
  virtual std::shared_ptr<std::byte> allocate_outside(std::size_t bytes, std::size_t kept_bytes) = 0;
  [[nodiscard]] std::int64_t allocations() const { return allocations_; }
  virtual void fill(void* words, std::size_t count, std::uint64_t word) = 0;
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  // As copy(), of whole rows of a group, from what allocate_outside() gave.
  virtual void fetch(void* to, const void* from, std::size_t bytes) { copy(to, from, bytes); }
  virtual void upload(void* to, const void* host, std::size_t bytes) = 0;
  virtual void upload_column(double* to, const MatrixView& host) = 0;
  virtual void download(void* host, const void* from, std::size_t bytes) = 0;
  // As download(), but `host` may be written as late as finish_downloads().
  virtual void start_download(void* host, const void* from, std::size_t bytes) {
    download(host, from, bytes);
  }
  virtual void finish_downloads() {}
  virtual void reduce_over_ranks(void* words, std::size_t count, Reduction reduction) = 0;
  // See Communicator::reduce_scatter().
  virtual void scatter_over_ranks(std::int64_t* words, std::size_t count) = 0;
  // The collective that `sum` queues may run beside later calls, until join_sum() of the same lane, 0 or 1.
  virtual void sum_aside(int /*lane*/, const std::function<void()>& sum) { sum(); }
  virtual void join_sum(int /*lane*/) {}
  virtual void wait() = 0;

  // A lone rank has nothing to sum between stages, so a backend may grow trees in its own way, with this much
  // of the arena as Wave::backend_scratch. It gets none on several ranks, or when memory is short.
  [[nodiscard]] virtual std::size_t scratch_bytes(const Capacity& /*capacity*/) const { return 0; }
  // True if, given that, it grows every tree whole, and so needs none of the stages' arrays by row.
  [[nodiscard]] virtual bool grows_whole_trees() const { return false; }
  // In place of all stages from count_exponents() to add_outputs(); stored derivatives are ready. It updates
  // the margins, and sets Wave::grown, Wave::grown_levels, and the nodes and diverged trees of
  // Wave::loads_before, whose total it returns. If it returns nothing it has done nothing.
  virtual std::optional<Load> grow_whole_trees(const Wave& /*wave*/) { return std::nullopt; }
  // For the table as it is binned now, in Wave::backend_scratch. Null if the backend has none.
  virtual std::unique_ptr<ResidentGrower> open_resident_grower(
      const Wave& /*wave*/, std::span<const std::uint32_t> /*feature_bins*/) {
    return nullptr;
  }

  // Before growth; see gradients.hpp.
  virtual void normalize(double* normalizers, const double* margins, RowIndex rows,
                         std::uint32_t outputs) = 0;
  virtual void pass_over_rows(const Wave& wave, RowPass pass) = 0;
  virtual void store_ranking_derivatives(const Wave& wave, const QueryScratch& scratch) = 0;
  virtual void count_exponents(const Wave& wave, ExponentKey key) = 0;
  virtual void start_rows(const Wave& wave) = 0;

  // Growth; see frontier.hpp. planned_load() is the load of the step that was laid out last.
  virtual void plant_roots(const Wave& wave) = 0;
  virtual void advance_frontiers(const Wave& wave, const Load& last) = 0;
  virtual Load planned_load() = 0;
  virtual void route_rows(const Wave& wave) = 0;
  virtual void search_small_nodes(const Wave& wave, const Load& load) = 0;

  // Vector leaves; see vector_search.hpp. It takes the place of all the other searches.
  virtual void search_vectors(const Wave& wave, const Load& load) = 0;

  // Sharding; see packing.hpp. planned_words() are those of a part of the packing that was laid out last.
  virtual void plan_packing(const Wave& wave, const Packing& packing) = 0;
  virtual std::size_t planned_words() = 0;
  virtual void pass_over_tiles(const Wave& wave, const Packing& packing, TilePass pass) = 0;
  virtual void move_splits(const Wave& wave, const Load& load, const Packing& packing,
                           Direction direction) = 0;

  // After growth; see leaves.hpp. After a ResidentGrower, `nodes` is only an estimate.
  virtual void sum_leaves(const Wave& wave, std::uint32_t nodes) = 0;
  // In place of all the passes that follow. If it returns false it has done nothing.
  virtual bool find_medians(const Wave& /*wave*/, std::uint32_t /*nodes*/) { return false; }
  virtual void vote_for_medians(const Wave& wave, int pass) = 0;
  virtual void narrow_medians(const Wave& wave, std::uint32_t nodes, int pass) = 0;
  virtual void add_outputs(const Wave& wave, std::uint32_t nodes) = 0;

  // Between rounds, for DART and forests. The first adds to `sums`, by row; see binned_trees.hpp.
  virtual void add_binned_trees(const BinnedTable& table, const BinnedTrees& trees, double* sums) = 0;
  // Sets each of `to` to own_share times itself, plus other_share times its `other`.
  virtual void blend(double* to, double own_share, const double* other, double other_share,
                     std::size_t count) = 0;

  // Metrics; see metric.hpp and auc.hpp. They add to their sums.
  // On a lone rank this many threads may call them and fill() at once, each with scratch of its own.
  [[nodiscard]] virtual int scoring_threads() const { return 1; }
  virtual void sum_losses(const BinnedTable& table, const ScoreTask* tasks, std::uint32_t count,
                          ExactSum* sums) = 0;
  virtual void sum_query_scores(const BinnedTable& table, const ScoreTask* tasks, std::uint32_t count,
                                const QueryScratch& scratch, ExactSum* sums) = 0;
  virtual void sort_class(const BinnedTable& table, const ScoreTask& task, const AucScratch& auc) = 0;
  virtual void sum_wins(const AucScratch& auc, const Positive* positives, RowIndex count, ExactSum* wins) = 0;
  virtual void weigh_above(const AucScratch& auc, const Positive* positives, RowIndex count,
                           std::int64_t* weights) = 0;
  virtual void sum_precisions(const AucScratch& auc, RowIndex count, ExactSum* sum) = 0;

  // Prediction; see forest.hpp. Adds to `margins`, which are [row][output].
  virtual void add_forest(const ForestView& forest, const MatrixView& host, double* margins) = 0;
  // See tree_shap.hpp. Adds to `values`, which have ShapView::width() for each row and output. It may use
  // view.frames of `frames` for each row and output.
  virtual void add_shap(const ShapView& view, const MatrixView& host, ShapFrame* frames, double* values) = 0;

 private:
  virtual DeviceMemory allocate_uncounted(std::size_t bytes) = 0;
  // Null ends the stage.
  virtual void mark_stage(const char* /*name*/) {}

  Profile profile_;
  std::int64_t allocations_ = 0;
};

inline constexpr std::size_t kWordBytes = 8;

template <class T>
void upload(Backend& backend, T* to, std::span<const T> host) {
  backend.upload(to, host.data(), host.size_bytes());
}

// Each of the matrix's columns goes `stride` after the one before.
inline void upload_columns(Backend& backend, double* to, std::size_t stride, const MatrixView& host) {
  for (std::size_t column = 0; host.rows != 0 && column < host.columns; ++column)
    backend.upload_column(to + column * stride, host.only_column(column));
}

template <class T>
void clear(Backend& backend, T* items, std::size_t count) {
  static_assert(sizeof(T) % kWordBytes == 0);
  backend.fill(items, count * sizeof(T) / kWordBytes, 0);
}

// The host's copy of Wave::loads_before, whose total is `load`.
inline std::vector<Load> loads_before(Backend& backend, const Wave& wave, const Load& load) {
  if (wave.trees == 1) return {Load{}, load};
  std::vector<Load> before(wave.trees + 1);
  backend.download(before.data(), wave.loads_before, before.size() * sizeof(Load));
  return before;
}

// T is one or more 64-bit integers.
template <class T>
void sum_over_ranks(Backend& backend, T* items, std::size_t count) {
  backend.reduce_over_ranks(items, count * sizeof(T) / kWordBytes, Reduction::sum);
}

}  // namespace shardboost
