#include <fmt/chrono.h>
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <ctime>
#include <random>
#include <set>

#include "encoding.hpp"
#include "io/text/simple_number.hpp"
#include "reading.hpp"

namespace shardboost {
namespace {

using Dialects = FileTest;
using Kind = FeatureType::Kind;

class Chance {
 public:
  explicit Chance(unsigned seed) : random_(seed) {}

  std::size_t below(std::size_t count) { return random_() % count; }
  bool one_in(std::size_t count) { return below(count) == 0; }
  std::string pick(const Names& choices) { return choices[below(choices.size())]; }

 private:
  std::mt19937 random_;
};

// In sorted order. Those beyond ASCII are all in Latin-1.
const Names kAwkwardLevels = {"5\" disk",  "New York",     "a,b",   "semi;colon",
                              "tab\tbar|", "two\r\nlines", "Ärger", "été"};

struct RandomTable {
  std::vector<Kind> kinds;
  std::vector<Values> rows;  // a category's value is an index into kAwkwardLevels

  explicit RandomTable(Chance& chance) : kinds(1 + chance.below(5)), rows(2 + chance.below(30)) {
    for (Kind& kind : kinds) kind = static_cast<Kind>(chance.below(3));
    for (Values& row : rows) {
      for (const Kind kind : kinds) {
        const auto draw = static_cast<double>(chance.below(std::size_t{1} << 31));
        const double value = kind == Kind::category ? std::fmod(draw, kAwkwardLevels.size())
                             : kind == Kind::time
                                 ? draw
                                 : std::floor(draw / std::pow(10, chance.below(8))) / 4 - 500;
        row.push_back(&row != rows.data() && chance.one_in(6) ? kGap : value);
      }
    }
  }

  // As they should be read: a level's code is its place among those that occur.
  [[nodiscard]] Values features() const {
    Values all;
    for (const Values& row : rows) all.insert(all.end(), row.begin(), row.end());
    for (std::size_t column = 0; column < kinds.size(); ++column) {
      std::set<double> seen;
      for (const Values& row : rows) seen.insert(row[column]);
      seen.erase(kGap);
      for (std::size_t i = column; kinds[column] == Kind::category && i < all.size(); i += kinds.size()) {
        if (all[i] != kGap) all[i] = static_cast<double>(std::distance(seen.begin(), seen.find(all[i])));
      }
    }
    return all;
  }
};

// Writes a table in a dialect of its own choice.
class RandomWriter {
 public:
  explicit RandomWriter(Chance& chance)
      : chance_(&chance),
        separator_(chance.pick({",", "\t", ";", "|", " "})),
        mark_(chance.pick({".", ","})),
        thousands_(chance.pick({"", mark_ == "." ? "," : ".", " ", "'"})),
        time_format_(
            chance.pick({"{:%Y-%m-%dT%H:%M:%SZ}", "{:%Y/%m/%d %H:%M:%S}", "{:%d %b %Y %I:%M:%S %p}"})),
        quotes_all_(chance.one_in(4)),
        has_index_(chance.one_in(4)) {}

  std::string write(const RandomTable& table) {
    std::string text = chance_->pick({"", "", "Sales\n\n", "# made by a script\n"});
    Names header = {"y"};
    for (std::size_t column = 0; column < table.kinds.size(); ++column)
      header.push_back(fmt::format("c{}", column));
    text += line("", header);
    for (std::size_t row = 0; row < table.rows.size(); ++row) {
      Names cells = {number(static_cast<double>(row) + 0.5)};
      for (std::size_t column = 0; column < table.kinds.size(); ++column)
        cells.push_back(cell(table.kinds[column], table.rows[row][column]));
      text += line(std::to_string(row), cells);
    }
    text = chance_->pick(
        {text, "\xef\xbb\xbf" + text, as_latin1(text), as_utf16(text, false), as_utf16(text, true)});
    return chance_->one_in(4) ? gzipped(text) : chance_->one_in(4) ? zstd_compressed(text) : text;
  }

 private:
  [[nodiscard]] std::string number(double value) const {
    std::string digits = fmt::format("{:.2f}", std::abs(value));
    auto point = std::ssize(digits) - 3;
    digits.replace(point, 1, mark_);
    while ((point -= 3) > 0) digits.insert(point, thousands_);
    return (value < 0 ? "-" : "") + digits;
  }

  std::string cell(Kind kind, double value) {
    if (value == kGap) return chance_->pick({"", "NA", "N/A", "null", "NaN", "?", "#N/A"});
    if (kind == Kind::category) return kAwkwardLevels[static_cast<std::size_t>(value)];
    if (kind == Kind::time)
      return fmt::format(fmt::runtime(time_format_), fmt::gmtime(static_cast<std::time_t>(value)));
    return number(value);
  }

  std::string line(const std::string& index, Names cells) {
    if (has_index_) cells.insert(cells.begin(), index);
    std::string text;
    for (const std::string& cell : cells) {
      const std::string padding = chance_->pick({"", "", " "});
      std::string written = cell;
      if (quotes_all_ || cell.find_first_of(separator_ + "\"\r\n") != std::string::npos ||
          (separator_ == " " && (cell.empty() || cell.find('\t') != std::string::npos))) {
        written = "\"";
        for (const char c : cell) written.append(c == '"' ? 2 : 1, c);
        written += '"';
      }
      text.append(&cell == cells.data() ? "" : separator_).append(padding).append(written).append(padding);
    }
    return text + chance_->pick({"\n", "\r\n", "\r", "\n\n"});
  }

  Chance* chance_;
  std::string separator_;
  std::string mark_;
  std::string thousands_;
  std::string time_format_;
  bool quotes_all_;
  bool has_index_;
};

TEST_F(Dialects, RandomTablesSurviveRandomOnes) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Chance chance(seed);
    const RandomTable written(chance);
    const TableSource source = file(RandomWriter(chance).write(written));
    LoneCommunicator alone;
    ASSERT_EQ(error_of([&] { read_training_table(alone, source, labeled_by("y")); }), "no error");
    const WholeTable table = train(source);
    ASSERT_EQ(table.features, written.features()) << table.summary;
    ASSERT_EQ(table.labels.back(), static_cast<double>(written.rows.size()) - 0.5);
  }
}

TEST(SimpleNumbers, AgreeWithTheGeneralParserOnRandomCells) {
  Chance chance(0);
  int converted = 0;
  for (int trial = 0; trial < 30'000; ++trial) {
    std::string text(2 * kCellSlack, ' ');
    for (char& c : text)
      c = chance.one_in(8) ? ".,-e/:\xb1"[chance.below(7)] : static_cast<char>('0' + chance.below(10));
    const std::string_view cell(text.data(), chance.below(chance.one_in(4) ? kCellSlack : 18));
    const NumberStyle style{chance.one_in(2) ? '.' : ','};
    const SimpleNumber number(cell, style);
    const std::optional<double> expected = parse_plain_number(cell, style.decimal_mark);
    ASSERT_TRUE(!number.is_valid() || expected) << cell;
    if (!number.is_short()) continue;
    ++converted;
    ASSERT_EQ(std::bit_cast<std::uint64_t>(number.value()), std::bit_cast<std::uint64_t>(*expected)) << cell;
  }
  EXPECT_GT(converted, 5000);
}

}  // namespace
}  // namespace shardboost
