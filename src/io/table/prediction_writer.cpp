#include "io/table/prediction_writer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "core/model/missing_values.hpp"
#include "core/model/predict.hpp"
#include "core/model/shap.hpp"
#include "core/objective/outputs.hpp"
#include "core/params/wording.hpp"
#include "io/output_file.hpp"
#include "io/text/csv_writer.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

// Rows travel to rank 0 in blocks of about this many cells, so that no rank holds them all.
constexpr std::size_t kBlockCells = 1 << 18;
// Ranks compute this many cells side by side. With more, each computes its own as its turn to write comes.
constexpr std::size_t kMostHeldCells = 1 << 25;

struct CsvColumns {
  std::vector<std::string> names;
  std::function<void(CsvWriter&, double)> add_cell = &CsvWriter::number;
};

using TakeCells = std::function<void(std::size_t rows, std::span<const double> cells)>;
// Gives the rank's own rows in order, a run at a time.
using ProduceCells = std::function<void(const TakeCells&)>;

// The file that rank 0 writes and all ranks fill in turn.
class SharedCsv {
 public:
  SharedCsv(Communicator& ranks, const CsvColumns& columns, const std::filesystem::path& path)
      : ranks_(ranks), columns_(columns) {
    on_rank_zero([&] {
      CsvWriter csv;
      for (const std::string& name : columns.names) csv.text(name);
      file_.emplace(path).write(csv.end_row().str());
    });
  }

  void write(const ProduceCells& produce) {
    for (int sender = 0; sender < ranks_.size(); ++sender) {
      const std::exception_ptr failure = sender == ranks_.rank() ? send(produce) : nullptr;
      while (relay({})) {
      }
      fail_together(ranks_, [&] {
        if (failure) std::rethrow_exception(failure);
      });
    }
    on_rank_zero([&] { file_->commit(); });
  }

 private:
  void on_rank_zero(const std::function<void()>& work) {
    fail_together(ranks_, [&] {
      if (ranks_.rank() == 0) work();
    });
  }

  // False if no rank had any text, which ends a turn.
  bool relay(std::string_view text) {
    relaying_ = true;
    const std::vector<char> block = concatenate_over_ranks<char>(ranks_, text);
    on_rank_zero([&] { file_->write({block.data(), block.size()}); });
    relaying_ = false;
    return !block.empty();
  }

  // Returns a failure that the other ranks have yet to learn of.
  std::exception_ptr send(const ProduceCells& produce) try {
    const std::size_t width = columns_.names.size();
    const std::size_t block_rows = kBlockCells / (width + 1) + 1;
    produce([&](std::size_t rows, std::span<const double> cells) {
      for (std::size_t first = 0; first < rows; first += block_rows) {
        CsvWriter csv;
        for (std::size_t row = first; row < std::min(first + block_rows, rows); ++row) {
          for (const double cell : cells.subspan(row * width, width)) columns_.add_cell(csv, cell);
          csv.end_row();
        }
        relay(csv.str());
      }
    });
    return nullptr;
  } catch (...) {
    if (relaying_) throw;
    return std::current_exception();
  }

  Communicator& ranks_;
  const CsvColumns& columns_;
  std::optional<OutputFile> file_;
  bool relaying_ = false;
};

// Of equal names, as when a feature is called bias, the last stays and the others get underscores after them.
std::vector<std::string> shap_names(const Model& model, bool interactions) {
  const std::vector<std::string> outputs = output_names(model);
  std::vector<std::string> sides = model.schema.features;
  sides.emplace_back("bias");
  std::vector<std::string> names;
  for (std::size_t output = 0; output < model.outputs(); ++output) {
    const std::string prefix = model.outputs() > 1 ? outputs[output] + ':' : "";
    for (const std::string& side : sides) {
      if (!interactions) names.push_back(prefix + side);
      for (std::size_t i = 0; interactions && i < sides.size(); ++i)
        names.push_back(fmt::format("{}{}*{}", prefix, side, sides[i]));
    }
  }
  std::unordered_set<std::string> taken;
  std::vector<std::string*> repeated;
  for (std::size_t i = names.size(); i-- > 0;) {
    if (!taken.insert(names[i]).second) repeated.push_back(&names[i]);
  }
  for (std::string* name : repeated) {
    while (!taken.insert(*name).second) *name += '_';
  }
  return names;
}

CsvColumns columns_for(const Model& model, PredictionKind kind, std::size_t rounds) {
  const Schema& schema = model.schema;
  CsvColumns columns;
  switch (kind) {
    case PredictionKind::value:
    case PredictionKind::margin:
      return {model.outputs() > 1 ? output_names(model) : std::vector<std::string>{"prediction"}};
    case PredictionKind::class_label:
      if (schema.classes.empty())
        throw InputError("this is a regression model, which has no classes; use " +
                         option_set_to("output", "value"));
      return {
          schema.targets.empty() ? std::vector<std::string>{"prediction"} : schema.targets,
          [&](CsvWriter& csv, double index) { csv.text(schema.classes[static_cast<std::size_t>(index)]); }};
    case PredictionKind::leaf:
      for (std::size_t tree = 0; tree < trees_of(model, rounds).size(); ++tree)
        columns.names.push_back("tree_" + std::to_string(tree));
      columns.add_cell = [](CsvWriter& csv, double node) { csv.integer(static_cast<std::int64_t>(node)); };
      break;
    case PredictionKind::shap:
    case PredictionKind::shap_interactions:
      return {shap_names(model, kind != PredictionKind::shap)};
  }
  return columns;
}

using ComputeCells =
    std::function<std::vector<double>(const MatrixView& features, const MatrixView& offsets)>;

ComputeCells cells_for(const Model& model, const PredictionRequest& request) {
  const PredictionKind kind = request.kind;
  if (kind >= PredictionKind::shap) {
    return std::bind_front(kind == PredictionKind::shap ? &Explainer::shap : &Explainer::interactions,
                           std::make_shared<Explainer>(model, request.rounds, request.backend));
  }
  return [&model, kind, predictor = std::make_shared<Predictor>(model, request.rounds, request.backend)](
             const MatrixView& features, const MatrixView& offsets) {
    if (kind == PredictionKind::margin) return predictor->margins(features, offsets);
    if (kind == PredictionKind::value) return values_from(model, predictor->margins(features, offsets));
    const std::vector<std::uint32_t> indexes =
        kind == PredictionKind::leaf ? predictor->leaves(features)
                                     : classes_from(model, predictor->margins(features, offsets));
    return std::vector<double>(indexes.begin(), indexes.end());
  };
}

}  // namespace

void write_predicted_values(Communicator& ranks, const Model& model, std::span<const double> values,
                            const std::filesystem::path& path) {
  const CsvColumns columns = columns_for(model, PredictionKind::value, kAllRounds);
  SharedCsv(ranks, columns, path).write([&](const TakeCells& take) {
    take(values.size() / model.outputs(), values);
  });
}

std::vector<std::string> write_predictions(Communicator& ranks, const Model& model, const LabeledRows& rows,
                                           const PredictionRequest& request,
                                           const std::filesystem::path& path) {
  const CsvColumns columns = columns_for(model, request.kind, request.rounds);
  const std::size_t rows_at_once = kMostHeldCells / (columns.names.size() + 1) + 1;
  const MissingValueWatch watch(model);
  std::vector<std::int64_t> missing(watch.features().size());
  const ProduceCells produce = [&](const TakeCells& take) {
    const ComputeCells compute = cells_for(model, request);
    scan_features(rows.features, rows.source, [&](std::size_t first_row, const MatrixView& run) {
      watch.count(run, missing);
      for (std::size_t first = 0; first < run.rows; first += rows_at_once) {
        const std::size_t count = std::min(rows_at_once, run.rows - first);
        take(count, compute(slice_of_rows(run, first, count),
                            slice_of_rows(rows.offsets, first_row + first, count)));
      }
    });
  };

  const bool holds = rows.features.rows <= rows_at_once;
  std::vector<double> held;
  fail_together(ranks, [&] {
    if (!holds) return;
    produce([&](std::size_t, std::span<const double> cells) {
      held.insert(held.end(), cells.begin(), cells.end());
    });
  });
  const ProduceCells produce_held = [&](const TakeCells& take) { take(rows.features.rows, held); };
  SharedCsv(ranks, columns, path).write(holds ? produce_held : produce);
  if (!missing.empty()) ranks.allreduce(missing, Reduction::sum);
  return watch.warnings(
      model.schema, missing,
      reduce_over_ranks(ranks, static_cast<std::int64_t>(rows.features.rows), Reduction::sum));
}

}  // namespace shardboost
