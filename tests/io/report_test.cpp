#include "io/report/report.hpp"

#include <gtest/gtest.h>

#include <limits>

namespace shardboost {
namespace {

// What a browser takes for the page's data.
std::string data_of(const Report& report) {
  const std::string page = report_html(report);
  const std::size_t start = page.find('{', page.find("application/json"));
  return page.substr(start, page.find("</script", start) - start);
}

bool has(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

TEST(Report, NoTextCanBecomeMarkup) {
  const std::string text = "</script><!--\"\\\n\xe9";
  Report report;
  report.title = report.metric = text;
  report.parameters = {{text}};
  report.features = {{text}};
  report.trials = {{.state = text, .failure = text, .values = {text}, .device = text}};
  const std::string data = data_of(report);
  EXPECT_FALSE(has(data, "<"));
  EXPECT_TRUE(data.ends_with("}]}"));
  EXPECT_TRUE(has(data, R"("failure":"\u003c/script>\u003c!--\u0022\u005c\u000aé")"));
}

TEST(Report, NumbersThatJsonLacksAreNull) {
  Report report;
  report.trials = {{.curve = {0.5, std::numeric_limits<double>::infinity()}, .curve_rounds = {10, 20}}};
  EXPECT_TRUE(has(data_of(report), R"("score":null)"));
  EXPECT_TRUE(has(data_of(report), R"("curve":[0.5,null],"curve_rounds":[10,20])"));
}

TEST(Report, ALongCurveIsThinnedAndKeepsItsEnds) {
  Report report;
  report.trials = {{.curve = std::vector(100'000, 0.25)}};
  const std::string data = data_of(report);
  EXPECT_LT(data.size(), 2000);
  EXPECT_TRUE(has(data, R"("curve_rounds":[1,)"));
  EXPECT_TRUE(has(data, ",100000]"));
}

}  // namespace
}  // namespace shardboost
