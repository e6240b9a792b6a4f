#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <vector>

#include "core/backend.hpp"
#include "core/model/forest_walk.hpp"
#include "core/model/shap.hpp"
#include "core/util/parallel.hpp"
#include "cpu/histogram.hpp"
#include "cpu/tree/tree_grower.hpp"

namespace shardboost::cpu {

// Its stages are defined in a file each.
class CpuBackend final : public Backend {
 public:
  CpuBackend(Communicator& ranks, int threads);

  [[nodiscard]] std::string name() const override { return "cpu"; }
  [[nodiscard]] BackendTraits traits(std::size_t histogram_words_per_group) const override;

  [[nodiscard]] std::size_t free_bytes() const override;
  [[nodiscard]] std::size_t sort_scratch_bytes(RowIndex rows) const override;
  std::shared_ptr<std::byte> allocate_outside(std::size_t bytes, std::size_t kept_bytes) override;
  void fill(void* words, std::size_t count, std::uint64_t word) override;
  void copy(void* to, const void* from, std::size_t bytes) override;
  void upload(void* to, const void* host, std::size_t bytes) override { copy(to, host, bytes); }
  void download(void* host, const void* from, std::size_t bytes) override { copy(host, from, bytes); }
  void reduce_over_ranks(void* words, std::size_t count, Reduction reduction) override;
  void scatter_over_ranks(std::int64_t* words, std::size_t count) override;
  void wait() override {}

  void upload_column(double* to, const MatrixView& host) override;
  void bin_rows(const BinnedTable& table, RowIndex first_row, const MatrixView& host, CutsView cuts) override;
  void coarsen(const DenseTable& dense, const DenseTable& fine, CutsView cuts) override;
  void copy_columns(const DenseTable& dense) override;
  void list_rows_of_cells(const SparseTable& table, RowIndex rows) override;

  [[nodiscard]] std::size_t scratch_bytes(const Capacity& capacity) const override;
  [[nodiscard]] bool grows_whole_trees() const override { return true; }
  std::optional<Load> grow_whole_trees(const Wave& wave) override;

  void normalize(double* normalizers, const double* margins, RowIndex rows, std::uint32_t outputs) override;
  void pass_over_rows(const Wave& wave, RowPass pass) override;
  void store_ranking_derivatives(const Wave& wave, const QueryScratch& scratch) override;
  void count_exponents(const Wave& wave, ExponentKey key) override;
  void start_rows(const Wave& wave) override;

  void plant_roots(const Wave& wave) override;
  void advance_frontiers(const Wave& wave, const Load& last) override;
  Load planned_load() override { return planned_load_; }
  void route_rows(const Wave& wave) override;
  void build_groups(const Wave& wave, const Load& load) override;
  void search_groups(const Wave& wave, const Load& load) override;
  void search_small_nodes(const Wave& wave, const Load& load) override;
  void build_levels(const Wave& wave, const Load& load) override;
  void search_levels(const Wave& wave, const Load& load) override;
  void build_sparse(const Wave& wave, const Load& load) override;
  void search_sparse(const Wave& wave, const Load& load) override;
  void search_vectors(const Wave& wave, const Load& load) override;
  void plan_packing(const Wave& wave, const Packing& packing) override;
  std::size_t planned_words() override { return planned_words_; }
  void pass_over_tiles(const Wave& wave, const Packing& packing, TilePass pass) override;
  void move_splits(const Wave& wave, const Load& load, const Packing& packing, Direction direction) override;

  void sum_leaves(const Wave& wave, std::uint32_t nodes) override;
  void vote_for_medians(const Wave& wave, int pass) override;
  void narrow_medians(const Wave& wave, std::uint32_t nodes, int pass) override;
  void add_outputs(const Wave& wave, std::uint32_t nodes) override;
  void add_binned_trees(const BinnedTable& table, const BinnedTrees& trees, double* sums) override;
  void blend(double* to, double own_share, const double* other, double other_share,
             std::size_t count) override;

  [[nodiscard]] int scoring_threads() const override { return threads_; }
  void sum_losses(const BinnedTable& table, const ScoreTask* tasks, std::uint32_t count,
                  ExactSum* sums) override;
  void sum_query_scores(const BinnedTable& table, const ScoreTask* tasks, std::uint32_t count,
                        const QueryScratch& scratch, ExactSum* sums) override;
  void sort_class(const BinnedTable& table, const ScoreTask& task, const AucScratch& auc) override;
  void sum_wins(const AucScratch& auc, const Positive* positives, RowIndex count, ExactSum* wins) override;
  void weigh_above(const AucScratch& auc, const Positive* positives, RowIndex count,
                   std::int64_t* weights) override;
  void sum_precisions(const AucScratch& auc, RowIndex count, ExactSum* sum) override;

  void add_forest(const ForestView& forest, const MatrixView& host, double* margins) override {
    add_forest_on_host(forest, host, margins, threads_);
  }
  void add_shap(const ShapView& view, const MatrixView& host, ShapFrame* /*frames*/,
                double* values) override {
    add_shap_on_host(view, host, values, threads_);
  }

 private:
  DeviceMemory allocate_uncounted(std::size_t bytes) override;

  // Calls work(begin, end) on ranges that cover [0, count).
  template <class Work>
  void for_ranges(std::size_t count, Work work) const {
    parallel_ranges(count, kRowsPerChunk, threads_,
                    [&](std::size_t begin, std::size_t end, int) { work(begin, end); });
  }

  // Calls work(item, begin, end) on ranges that cover the first `rows` rows for each of `items` trees or
  // tasks.
  template <class Work>
  void for_ranges_of_each(std::uint32_t items, RowIndex rows, Work work) const {
    // Enough ranges that threads finish together, yet long ones, since each ends by adding to shared totals.
    const std::size_t chunk =
        std::clamp(std::size_t{items} * rows / threads_ / 4, kRowsPerChunk / 4, kRowsPerChunk);
    const std::size_t chunks = divide_up<std::size_t>(rows, chunk);
    parallel_for(items * chunks, threads_, [&](std::size_t i, int) {
      const std::size_t begin = i % chunks * chunk;
      work(static_cast<std::uint32_t>(i / chunks), static_cast<RowIndex>(begin),
           static_cast<RowIndex>(std::min<std::size_t>(rows, begin + chunk)));
    });
  }

  // For adding a thread's totals to shared ones.
  std::mutex& mutex_for(const void* totals) {
    return mutexes_[std::hash<const void*>()(totals) % mutexes_.size()];
  }

  Communicator* ranks_;
  int threads_;
  Load planned_load_;
  std::size_t planned_words_ = 0;
  std::array<std::mutex, 61> mutexes_;
  std::vector<ThreadScratch> scratch_;  // by thread
  std::vector<WorkerScratch> workers_;
  std::vector<TreeGrower> growers_;  // by tree that grows at a time
};

}  // namespace shardboost::cpu
