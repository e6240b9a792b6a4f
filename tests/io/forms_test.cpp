#include <fmt/chrono.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>
#include <ostream>
#include <random>

#include "core/boosting/trainer.hpp"
#include "core/util/parallel.hpp"
#include "cpu/backend.hpp"
#include "dist/thread_communicator.hpp"
#include "encoding.hpp"
#include "reading.hpp"
#include "shardboost/explain.hpp"

// Each way to save a table must give the clean file's predictions, on one rank and on three.

namespace shardboost {
namespace {

constexpr int kFormRows = 60;

// Trains on the file, and then predicts it.
Values predictions_on(int rank_count, const TableSource& source, const ColumnRoles& roles) {
  const Params params{.objective = roles.queries ? Objective::lambdarank : Objective::l2,
                      .rounds = 4,
                      .max_leaves = 12,
                      .min_child_samples = 1};
  Demand demand;
  demand.include(params);
  Values all;
  run_on_threads(rank_count, [&](Communicator& ranks) {
    set_default_threads(1);
    const Table table = read_training_table(ranks, source, roles);
    const Dataset data(ranks, table.schema, table.labeled_rows());
    const auto backend = make_cpu_backend(ranks, 1);
    Trainer trainer(*backend, data, {}, demand);
    const Model model = trainer.run({{0, params, TrialRows::all, true}}).at(0).models.at(0);
    // Or else a column could be misread unnoticed.
    for (const FeatureImportance& feature : feature_importance(model)) EXPECT_GT(feature.splits, 0);

    const Table rows = read_prediction_table(ranks, source, model.schema);
    const Values joined = concatenate_over_ranks<double>(ranks, predict_values(model, rows.features));
    if (ranks.rank() == 0) all = joined;
  });
  return all;
}

void expect_same_predictions(const TableSource& clean, const ColumnRoles& clean_roles,
                             const TableSource& saved, const ColumnRoles& roles) {
  const Values expected = predictions_on(1, clean, clean_roles);
  ASSERT_EQ(expected.size(), kFormRows);
  for (const int ranks : {1, 3})
    EXPECT_EQ(predictions_on(ranks, saved, roles), expected) << ranks << " ranks";
}

// By default, the clean file.
struct TextForm {
  std::string name;
  std::string separator = ",";
  bool quotes_all = false;
  std::string padding{};
  Names line_ends = {"\n"};  // in turn
  std::string title{};
  Names index{};  // the first column's name, if there is one
  std::string mark = ".";
  std::string thousands{};
  std::string missing{};
  Names truths = {"0", "1"};
  std::string time_format = "{:%Y-%m-%d %H:%M:%S}";
  std::string (*encode)(const std::string&) = [](const std::string& text) { return text; };
  std::string label = "y";  // as the options spell it

  friend std::ostream& operator<<(std::ostream& out, const TextForm& form) { return out << form.name; }

  [[nodiscard]] std::string number(int quarters) const {
    const int whole = std::abs(quarters) / 4;
    const std::string digits = whole < 1000 ? std::to_string(whole)
                                            : fmt::format("{}{}{:03}", whole / 1000, thousands, whole % 1000);
    return fmt::format("{}{}{}{:02}", quarters < 0 ? "-" : "", digits, mark, std::abs(quarters) % 4 * 25);
  }

  [[nodiscard]] std::string line(const Names& cells) const {
    std::string text;
    for (const std::string& cell : cells) {
      const bool quoted = quotes_all || cell.find_first_of(separator + "\"\n") != std::string::npos;
      text.append(&cell == cells.data() ? "" : separator).append(padding).append(quoted ? "\"" : "");
      for (const char c : cell) text.append(c == '"' ? 2 : 1, c);
      text.append(quoted ? "\"" : "").append(padding);
    }
    return text;
  }

  [[nodiscard]] std::string write() const {
    const Names cities = {"Köln", "New York", "a,\"b\";\nc"};
    Names header = index;
    header.insert(header.end(), {"price", "city", "y", "time", "sold"});
    std::string text = title + line(header) + line_ends.back();
    std::mt19937 random(1);
    const auto below = [&](int count) { return static_cast<int>(random() % count); };
    for (int row = 0; row < kFormRows; ++row) {
      const std::array draws = {below(16'000) - 8000, below(3), below(30'000'000), below(2)};
      const auto [price, city, second, sold] = draws;
      Names cells(index.size(), std::to_string(row));
      cells.insert(cells.end(),
                   {row % 7 == 3 ? missing : number(price), row % 11 == 5 ? missing : cities[city],
                    number(price / 500 + 9 * city + second / 1'000'000 + 16 * sold),
                    fmt::format(fmt::runtime(time_format), fmt::gmtime(std::time_t{1'704'067'200} + second)),
                    row % 13 == 7 ? missing : truths[sold]});
      text += line(cells) + line_ends[row % line_ends.size()];
    }
    return encode(text);
  }
};

const std::vector<TextForm> kTextForms = {
    {.name = "Commas"},
    {.name = "Tabs", .separator = "\t"},
    {.name = "Semicolons", .separator = ";"},
    {.name = "Pipes", .separator = "|"},
    {.name = "RunsOfSpaces", .separator = "   ", .missing = "NA"},
    {.name = "EveryCellQuoted", .quotes_all = true},
    {.name = "Padding", .padding = "  "},
    {.name = "ByteOrderMark", .encode = [](const std::string& text) { return "\xef\xbb\xbf" + text; }},
    {.name = "Utf16LittleEndian", .encode = [](const std::string& text) { return as_utf16(text, false); }},
    {.name = "Utf16BigEndian", .encode = [](const std::string& text) { return as_utf16(text, true); }},
    {.name = "Windows1252", .encode = as_latin1},
    {.name = "CrLf", .line_ends = {"\r\n"}},
    {.name = "Cr", .line_ends = {"\r"}},
    {.name = "MixedLineEnds", .line_ends = {"\n", "\r", "\r\n"}},
    {.name = "NoFinalLineEnd",
     .encode = [](const std::string& text) { return text.substr(0, text.size() - 1); }},
    {.name = "BlankLines", .line_ends = {"\n", "\n\n", "\n \r\n\n"}},
    {.name = "Title", .title = "Sales by city\n\n"},
    {.name = "Comments", .title = "# made by a script\n# on Monday, at noon\n"},
    {.name = "PandasIndex", .index = {""}},
    {.name = "RIndex", .quotes_all = true, .index = {""}, .missing = "NA"},
    {.name = "DecimalCommas", .separator = ";", .mark = ","},
    {.name = "ThousandsCommas", .thousands = ","},
    {.name = "ThousandsPoints", .separator = ";", .mark = ",", .thousands = "."},
    {.name = "ThousandsSpaces", .separator = ";", .mark = ",", .thousands = "\u00a0"},
    {.name = "MissingAsNA", .missing = "NA"},
    {.name = "MissingAsNSlashA", .missing = "N/A"},
    {.name = "MissingAsNull", .missing = "null"},
    {.name = "MissingAsNaN", .missing = "NaN"},
    {.name = "MissingAsQuestionMark", .missing = "?"},
    {.name = "MissingAsInExcel", .missing = "#N/A"},
    {.name = "MissingAsBlanks", .missing = "  "},
    {.name = "TrueAndFalse", .truths = {"false", "TRUE"}},
    {.name = "IsoTimes", .time_format = "{:%Y-%m-%dT%H:%M:%SZ}"},
    {.name = "PackedIsoTimes", .time_format = "{:%Y%m%dT%H%M%S}"},
    {.name = "DayFirst", .time_format = "{:%d.%m.%Y %H:%M:%S}"},
    {.name = "MonthFirst", .time_format = "{:%m/%d/%Y %I:%M:%S %p}"},
    {.name = "NamedMonths", .time_format = "{:%d %b %Y %H:%M:%S}"},
    {.name = "Gzip", .encode = [](const std::string& text) { return gzipped(text); }},
    {.name = "Zstd", .encode = zstd_compressed},
    {.name = "LabelInAnotherCaseAndPadded", .label = " Y "},
};

class TextForms : public FileTest, public testing::WithParamInterface<TextForm> {};
INSTANTIATE_TEST_SUITE_P(Saved, TextForms, testing::ValuesIn(kTextForms), testing::PrintToStringParamName());

TEST_P(TextForms, GiveTheCleanFilesPredictions) {
  expect_same_predictions(file(TextForm().write(), "clean.csv"), labeled_by("y"), file(GetParam().write()),
                          labeled_by(GetParam().label));
}

struct SparseForm {
  std::string name;
  bool comments = false;
  bool query_ids = false;
  bool query_file = false;
  bool weight_file = false;
  bool absent_is_missing = false;

  friend std::ostream& operator<<(std::ostream& out, const SparseForm& form) { return out << form.name; }
};

const std::vector<SparseForm> kSparseForms = {
    {.name = "AbsentEntriesAsZero"},           {.name = "AbsentEntriesAsMissing", .absent_is_missing = true},
    {.name = "Comments", .comments = true},    {.name = "QueryIds", .query_ids = true},
    {.name = "QueryFile", .query_file = true}, {.name = "WeightFile", .weight_file = true},
};

class LibsvmForms : public FileTest, public testing::WithParamInterface<SparseForm> {};
INSTANTIATE_TEST_SUITE_P(Saved, LibsvmForms, testing::ValuesIn(kSparseForms),
                         testing::PrintToStringParamName());

TEST_P(LibsvmForms, GiveTheCleanFilesPredictions) {
  constexpr int kQueryRows = 6;
  const SparseForm& form = GetParam();
  std::string dense = "y,q,w,a,b,c\n";
  std::string sparse = form.comments ? "# made by a script\n" : "";
  std::string weights;
  std::string query_sizes;
  std::mt19937 random(1);
  for (int row = 0; row < kFormRows; ++row) {
    std::array<int, 3> values{};
    for (int& value : values) value = static_cast<int>(random() % 5) - 2;
    const int label = 6 + values[0] + values[1] + values[2];
    dense += fmt::format("{},{},{}", label, row / kQueryRows, row % 4);
    sparse += form.query_ids ? fmt::format("{} qid:{}", label, row / kQueryRows) : std::to_string(label);
    for (std::size_t i = 0; i < values.size(); ++i) {
      dense += values[i] == 0 && form.absent_is_missing ? "," : fmt::format(",{}", values[i]);
      if (values[i] != 0) sparse += fmt::format(" {}:{}", i, values[i]);
    }
    dense += '\n';
    sparse += form.comments ? " # not 7:1\n" : "\n";
    weights += fmt::format("{}\n", row % 4);
    if (row % kQueryRows == 0) query_sizes += fmt::format("{}\n", kQueryRows);
  }
  if (form.weight_file) file(weights, "sparse.weight");
  if (form.query_file) file(query_sizes, "sparse.query");
  TableSource saved = file(sparse, "sparse");
  saved.absent_is_missing = form.absent_is_missing;

  ColumnRoles roles;
  roles.queries = form.query_ids || form.query_file;
  ColumnRoles dense_roles = roles;
  dense_roles.label = "y";
  dense_roles.features = {"a", "b", "c"};
  if (roles.queries) dense_roles.group = "q";
  if (form.weight_file) dense_roles.weight = "w";
  expect_same_predictions(file(dense), dense_roles, saved, roles);
}

}  // namespace
}  // namespace shardboost
