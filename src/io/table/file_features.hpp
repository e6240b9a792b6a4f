#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/data/feature_source.hpp"
#include "core/data/sparse_rows.hpp"
#include "io/table/feature_types.hpp"
#include "io/table/table_share.hpp"

namespace shardboost {

// A table that has had its cells checked.
struct CheckedTable {
  TableShare share;
  FeatureRules rules;
};

// The features of a run of rows, parsed from the files whenever they are asked for.
class FileFeatures final : public FeatureSource {
 public:
  FileFeatures(std::shared_ptr<const CheckedTable> table, TableRows rows)
      : table_(std::move(table)), rows_(rows) {}

  [[nodiscard]] std::shared_ptr<const FileFeatures> of_rows(TableRows rows) const {
    return std::make_shared<FileFeatures>(table_, rows);
  }

  // For scan_features(): it has no values. The runs are sparse if all the files are.
  [[nodiscard]] MatrixView shape() const;
  [[nodiscard]] SparseMatrix read_entries(int threads) const;
  // Row-major.
  void read_all(double* values, int threads) const;
  void scan(const VisitRows& visit) const override { scan_runs(nullptr, visit); }
  void scan_beyond(const KnownValues& known, const VisitRows& visit) const override {
    scan_runs(&known, visit);
  }
  [[nodiscard]] std::vector<double> gather(std::span<const std::uint32_t> rows) const override;

 private:
  class Parser;

  [[nodiscard]] std::size_t columns() const { return table_->rules.kinds.size(); }
  // `unfinished` carries a chunk over from one run to the next. With `known`, only the features that have
  // some are parsed.
  void read_run(TableRows run, double* values, int threads, std::unique_ptr<Parser>& unfinished,
                const KnownValues* known = nullptr) const;
  void scan_runs(const KnownValues* known, const VisitRows& visit) const;
  [[nodiscard]] SparseMatrix read_entries(TableRows run, int threads) const;
  void scan_entries(const VisitRows& visit) const;

  std::shared_ptr<const CheckedTable> table_;
  TableRows rows_;
};

}  // namespace shardboost
