#include "io/prediction_writer.hpp"

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/predict.hpp"
#include "io/csv_writer.hpp"
#include "io/output_file.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

// Rows travel to rank 0 in blocks of about this many cells, so that no rank holds them all.
constexpr std::size_t kBlockCells = 1 << 18;

// Adds the cell with this row-major index among the rank's own.
using AddCell = std::function<void(CsvWriter&, std::size_t)>;

void write_rows(Communicator& ranks, const std::vector<std::string>& header, std::size_t my_rows,
                const AddCell& add_cell, const std::filesystem::path& path) {
  std::optional<OutputFile> file;
  const auto on_rank_zero = [&](const std::function<void()>& work) {
    fail_together(ranks, [&] {
      if (ranks.rank() == 0) work();
    });
  };
  on_rank_zero([&] {
    CsvWriter csv;
    for (const std::string& name : header) csv.text(name);
    file.emplace(path).write(csv.end_row().str());
  });

  const std::size_t block_rows = kBlockCells / (header.size() + 1) + 1;
  const std::vector<std::size_t> rows = concatenate_over_ranks<std::size_t>(ranks, {&my_rows, 1});
  for (int sender = 0; sender < ranks.size(); ++sender) {
    for (std::size_t first = 0; first < rows[sender]; first += block_rows) {
      CsvWriter csv;
      const std::size_t end = sender == ranks.rank() ? std::min(first + block_rows, my_rows) : first;
      for (std::size_t row = first; row < end; ++row) {
        for (std::size_t column = 0; column < header.size(); ++column)
          add_cell(csv, row * header.size() + column);
        csv.end_row();
      }
      const std::vector<char> block = concatenate_over_ranks<char>(ranks, csv.str());
      on_rank_zero([&] { file->write({block.data(), block.size()}); });
    }
  }
  on_rank_zero([&] { file->commit(); });
}

}  // namespace

void write_predicted_values(Communicator& ranks, const Model& model, std::span<const double> values,
                            const std::filesystem::path& path) {
  const auto header = model.outputs() > 1 ? model.schema.classes : std::vector<std::string>{"prediction"};
  const AddCell add_cell = [&](CsvWriter& csv, std::size_t i) { csv.number(values[i]); };
  write_rows(ranks, header, values.size() / model.outputs(), add_cell, path);
}

void write_predictions(Communicator& ranks, const Model& model, const MatrixView& features,
                       PredictionKind kind, const std::filesystem::path& path, Backend* backend) {
  const auto margins = [&] {
    return backend != nullptr ? predict_margins(*backend, model, features) : predict_margins(model, features);
  };
  switch (kind) {
    case PredictionKind::value:
      return write_predicted_values(ranks, model, values_from(model, margins()), path);
    case PredictionKind::margin:
      return write_predicted_values(ranks, model, margins(), path);
    case PredictionKind::class_label: {
      if (model.schema.classes.empty()) {
        throw InputError("this is a regression model, which has no classes; use --output value");
      }
      const std::vector<std::uint32_t> classes = classes_from(model, margins());
      const AddCell add_cell = [&](CsvWriter& csv, std::size_t i) {
        csv.text(model.schema.classes[classes[i]]);
      };
      return write_rows(ranks, {"prediction"}, features.rows, add_cell, path);
    }
    case PredictionKind::leaf: {
      std::vector<std::string> header(model.trees.size());
      for (std::size_t tree = 0; tree < header.size(); ++tree) header[tree] = "tree_" + std::to_string(tree);
      const std::vector<std::uint32_t> leaves = predict_leaves(model, features);
      const AddCell add_cell = [&](CsvWriter& csv, std::size_t i) { csv.integer(leaves[i]); };
      return write_rows(ranks, header, features.rows, add_cell, path);
    }
  }
}

}  // namespace shardboost
