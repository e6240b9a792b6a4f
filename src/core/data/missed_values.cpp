#include "core/data/missed_values.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <utility>

#include "core/data/known_value_tests.hpp"
#include "core/data/sparse_rows.hpp"
#include "core/util/interruption.hpp"
#include "core/util/parallel.hpp"

namespace shardboost {
namespace {

struct MissedValue {
  std::int64_t feature;
  double value;

  [[nodiscard]] auto key() const { return std::pair(feature, value); }
};

// Gathers one rank's missed values on several threads: for each feature, at most one more than are kept.
class MissedValueFinder {
 public:
  MissedValueFinder(const KnownValues& known, std::size_t most_kept)
      : known_(known), most_kept_(most_kept), states_(known.places.size()) {
    for (std::uint32_t feature = 0; feature < states_.size(); ++feature) {
      if (known[feature].empty()) continue;
      states_[feature] = is_known(feature, 1) ? State::knows_one : State::lacks_one;
      if (!is_known(feature, 0)) lacking_zero_.push_back(feature);
    }
  }

  void examine(const MatrixView& run) {
    if (run.is_sparse())
      return in_parallel(run, [&](std::size_t begin, std::size_t end) { examine_entries(run, begin, end); });
    run.type == ValueType::float32 ? examine_dense(run, float_tests_) : examine_dense(run, double_tests_);
  }

  [[nodiscard]] std::vector<MissedValue> found() const {
    std::vector<MissedValue> all;
    for (const Part& part : parts_) {
      for (const auto& [feature, values] : part.values) {
        for (const double value : values) all.push_back({feature, value});
      }
    }
    return all;
  }

 private:
  // Most entries of a sparse table are 1, and this is all that they then read.
  enum class State : std::uint8_t { closed, knows_one, lacks_one };

  struct Part {
    std::mutex mutex;
    std::unordered_map<std::uint32_t, std::vector<double>> values;
  };

  [[nodiscard]] bool is_known(std::uint32_t feature, double value) const {
    return std::ranges::binary_search(known_[feature], value);
  }
  [[nodiscard]] State state_of(std::uint32_t feature) {
    return std::atomic_ref(states_[feature]).load(std::memory_order_relaxed);
  }

  template <class Work>
  static void in_parallel(const MatrixView& run, Work work) {
    constexpr std::size_t kExaminedPerTask = std::size_t{1} << 17;
    constexpr std::size_t kFewestRows = 256;
    parallel_ranges(run.rows, std::max(kFewestRows, kExaminedPerTask / run.columns), default_threads(),
                    [&](std::size_t begin, std::size_t end, int) { work(begin, end); });
  }

  template <class Value>
  void examine_dense(const MatrixView& run, std::optional<DenseTests<Value>>& own_tests) {
    const DenseTests<Value>& tests = own_tests ? *own_tests : own_tests.emplace(known_);
    const auto* const values = static_cast<const Value*>(run.data);
    const auto check = [this, values, stride = run.column_stride](const HashTest& test,
                                                                  std::size_t row_offset) {
      const double value = values[row_offset + test.feature() * stride];
      if (!test.passes(value)) [[unlikely]]
        examine(test.feature(), value);
    };
    const auto by_row = [&](std::size_t begin, std::size_t end) {
      for (std::size_t row = begin; row < end; ++row) {
        const std::size_t offset = run.offset_of(row);
        for (const HashTest& test : tests.others) check(test, offset);
        if (tests.covered.empty() || (run.column_stride == 1 && tests.runs.row_passes(values + offset)))
          continue;
        for (const HashTest& test : tests.covered) check(test, offset);
      }
    };
    const auto by_column = [&](std::size_t begin, std::size_t end) {
      const auto check_all = [&](const HashTest& test) {
        for (std::size_t row = begin; row < end; ++row) check(test, row);
      };
      std::ranges::for_each(tests.others, check_all);
      for (const HashTest& test : tests.covered) {
        const Value* const column = values + test.feature() * run.column_stride;
        if (!tests.runs.column_passes(test.feature(), {column + begin, column + end})) check_all(test);
      }
    };
    run.row_stride == 1 && run.picked_rows == nullptr ? in_parallel(run, by_column)
                                                      : in_parallel(run, by_row);
  }

  void examine_entries(const MatrixView& run, std::size_t begin, std::size_t end) {
    for (std::size_t row = begin; row < end; ++row) {
      for_each_entry(run, row, [&](std::uint32_t feature, double value) {
        if (value != 1 || state_of(feature) == State::lacks_one) examine(feature, value);
      });
      if (run.sparse().absent != 0) continue;
      for (const std::uint32_t feature : lacking_zero_) {
        if (state_of(feature) != State::closed) examine(feature, run.at(row, feature));
      }
    }
  }

  [[gnu::noinline]] void examine(std::uint32_t feature, double value) {
    if (state_of(feature) == State::closed || std::isnan(value) || is_known(feature, value)) return;
    Part& part = parts_[feature % parts_.size()];
    const std::scoped_lock lock(part.mutex);
    std::vector<double>& values = part.values[feature];
    if (std::ranges::find(values, value) == values.end()) values.push_back(value + 0.0);
    if (values.size() > most_kept_)
      std::atomic_ref(states_[feature]).store(State::closed, std::memory_order_relaxed);
  }

  const KnownValues& known_;
  std::size_t most_kept_;
  std::vector<State> states_;  // by feature
  std::vector<std::uint32_t> lacking_zero_;
  std::optional<DenseTests<float>> float_tests_;
  std::optional<DenseTests<double>> double_tests_;
  std::array<Part, 256> parts_;
};

// Fewer as a table widens, or a sparse one would get a bin for each entry of its rare columns.
std::size_t most_missed_values(std::size_t features) {
  constexpr std::size_t kInAllColumns = std::size_t{1} << 18;
  constexpr std::size_t kInAnyColumn = 8;
  return std::clamp(kInAllColumns / features, kInAnyColumn, KnownValues::kMost);
}

}  // namespace

std::vector<MissedValues> find_missed_values(const Dataset& data, const KnownValues& known) {
  if (std::ranges::all_of(known.lists, &std::vector<double>::empty)) return {};
  const std::size_t most_kept = most_missed_values(known.places.size());
  std::vector<MissedValue> found;
  interruptibly(data.ranks(), [&] {
    MissedValueFinder finder(known, most_kept);
    scan_beyond(data.training().features, data.training().source, known,
                [&](std::size_t, const MatrixView& run) { finder.examine(run); });
    found = finder.found();
  });
  if (data.ranks().size() > 1) found = concatenate_over_ranks<MissedValue>(data.ranks(), found);
  std::ranges::sort(found, {}, &MissedValue::key);
  const auto is_same = [](MissedValue a, MissedValue b) { return a.key() == b.key(); };
  found.erase(std::unique(found.begin(), found.end(), is_same), found.end());

  std::vector<MissedValues> missed;
  for (const auto [feature, value] : found) {
    if (missed.empty() || missed.back().feature != feature)
      missed.push_back({static_cast<std::uint32_t>(feature), {}});
    missed.back().values.push_back(value);
  }
  for (MissedValues& own : missed) {
    if (own.values.size() > most_kept) own.values = {};
  }
  return missed;
}

}  // namespace shardboost
