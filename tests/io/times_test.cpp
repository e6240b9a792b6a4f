#include "io/text/times.hpp"

#include "reading.hpp"

namespace shardboost {
namespace {

using Dates = FileTest;

constexpr double kLastOfJanuary2024 = 1706659200;
constexpr double kDay = 86400;

TEST(Times, EverySpellingGivesTheSameSecond) {
  const std::vector<std::pair<double, Names>> spellings = {
      {kLastOfJanuary2024,
       {"2024-01-31",
        "2024/1/31",
        "2024.01.31",
        "31/01/2024",
        "1/31/2024",
        "31.01.2024",
        "31-1-2024",
        "1/31/24",
        "31 Jan 2024",
        "31-JAN-24",
        "31JAN2024",
        "January 31, 2024",
        "Jan. 31 2024",
        "2024-01-31T00:00:00Z",
        "1/31/2024 12:00 AM",
        "2024-01-31 01:30:00+01:30",
        "2024-01-30T19:00:00-0500",
        "2024-01-30 24:00",
        "31JAN2024:00:00:00",
        "31JAN24:00:00:00",
        "20240131",
        "20240131T000000",
        "20240131t0000z",
        "20240131T013000+0130",
        "20240131 000000",
        "20240131T00:00:00",
        "2024-01-31T00",
        "2024-W05-3",
        "2024W053",
        "Wed Jan 31 00:00:00 2024",
        "Wed Jan 31 01:00:00 +0100 2024",
        "2024-01-31T01:00+01:00[Europe/Paris]",
        "2024-01-31T00:00Z[UTC]",
        "2024-01-31 01:00:00 +0100 CET",
        "Wed Jan 31 2024 01:00:00 GMT+0100 (CET)"}},
      {kLastOfJanuary2024 + 13 * 3600 + 5.25,
       {"2024-01-31 13:00:05.25", "2024-01-31 1:00:05.250000000 pm UTC", "20240131T130005.25",
        "2024-01-31 13:00:05.250000000000"}},
      {kLastOfJanuary2024 - 30 * kDay,
       {"2024-01", "1/1/2024", "Jan 2024", "Mon, 01 Jan 2024 00:00:00 GMT", "2024Q1", "2024-Q1", "Q1 2024",
        "2024-W01"}},
      {1577664000, {"2019-12-30", "2020-W01-1"}},
      {1727740800, {"2024-10-01", "2024Q4"}},
      {-kDay, {"1969-12-31", "-1 days +00:00:00", "-1 days"}},
      {9 * 3600 + 5 * 60, {"9:05", "09:05:00", "9:05 AM"}},
  };
  for (const auto& [seconds, texts] : spellings) {
    for (const std::string& text : texts) {
      const TimeReading reading = read_time(text);
      EXPECT_TRUE(reading.orders.any() && !reading.is_ambiguous()) << text;
      EXPECT_EQ(reading.value(), seconds) << text;
    }
  }
}

TEST(Times, OtherTextIsNone) {
  for (const char* text : {"",
                           "May",
                           "May 20",
                           "Sunday",
                           "7 days ago",
                           "2023-02-29",
                           "2024-13-01",
                           "1.2.10",
                           "10.0.0.1",
                           "12:60",
                           "1:2",
                           "2024",
                           "2024-01-31 late",
                           "2024-01-31 10:00 EST",
                           "555-12-3456",
                           "10-20",
                           "20241301T101010",
                           "20240131T1",
                           "20240131T2510",
                           "20240131T10.5",
                           "20240131 1010",
                           "202401311",
                           "2024-W53",
                           "2024-W00",
                           "2024W058",
                           "2024Q5",
                           "Q1",
                           "Jan 31 10:00:00",
                           "31 Jan 10:00:00"}) {
    EXPECT_TRUE(read_time(text).orders.none()) << text;
  }
}

TEST_F(Dates, AreSecondsAndStayDistinctASecondApart) {
  const WholeTable table =
      train(file("y,t\n1,2024-01-31 00:00:00\n2,2024-01-31 00:00:01\n3,NA\n4,2024-02-01\n"));
  EXPECT_EQ(table.schema.types.at(0).kind, FeatureType::Kind::time);
  EXPECT_EQ(table.features,
            (Values{kLastOfJanuary2024, kLastOfJanuary2024 + 1, kGap, kLastOfJanuary2024 + kDay}));
}

TEST_F(Dates, WholeDaysAreDurationsUnlessOtherWordsShowThemToBeLevels) {
  EXPECT_EQ(train(file("y,t\n1,30 days\n2,7 days\n3,NaT\n")).features, (Values{30 * kDay, 7 * kDay, kGap}));
  EXPECT_EQ(train(file("y,t\n1,30 days\n2,7 days\n3,Nat\n")).schema.types.at(0).levels,
            (Names{"30 days", "7 days", "Nat"}));
}

TEST_F(Dates, OneThatShowsTheOrderDecidesForAll) {
  const Values expected = {kLastOfJanuary2024 + kDay, kLastOfJanuary2024};
  const WholeTable table = train(file("y,t\n1,01/02/2024\n2,31/01/2024\n"));
  EXPECT_EQ(table.features, expected);
  EXPECT_TRUE(mentions(table.summary, "1 of dates or times, day first"));
  EXPECT_EQ(predict(file("t\n2/1/2024\n1/31/2024\n"), table.schema).features, expected);
}

TEST_F(Dates, AnOpenOrderIsRefusedUntilItIsGiven) {
  TableSource source = file("y,t\n1,01/01/2024\n2,01/02/2024\n");
  EXPECT_TRUE(mentions(train_error(source), "t.csv:3: column \"t\": \"01/02/2024\" is an ambiguous date"));
  source.date_order = DateOrder::mdy;
  EXPECT_EQ(train(source).features.at(1), kLastOfJanuary2024 - 29 * kDay);
}

TEST_F(Dates, AValidationFileThatLeavesTheOrderOpenFollowsTraining) {
  const auto validation = [&](const char* trained_on, const char* date) {
    return validation_of(file(std::string("y,t\n1,") + trained_on),
                         file(std::string("y,t\n1,") + date, "v.csv"), labeled_by("y"));
  };
  EXPECT_EQ(read_everywhere(validation("31/01/2024", "01/02/2024")).features,
            Values{kLastOfJanuary2024 + kDay});
  EXPECT_EQ(read_everywhere(validation("01/31/2024", "02/01/2024")).features,
            Values{kLastOfJanuary2024 + kDay});
  EXPECT_EQ(read_everywhere(validation("31/01/2024", "01/31/2024")).features, Values{kLastOfJanuary2024});
  EXPECT_TRUE(mentions(error_everywhere(validation("2024-01-31", "01/02/2024")), "is an ambiguous date"));
}

TEST_F(Dates, PredictionAsksForAnOpenOrderThatTrainingLeftOpenToo) {
  const Schema schema = train(file("y,t\n1,2024-01-31\n")).schema;
  EXPECT_TRUE(mentions(predict_error(file("t\n01/02/2024\n"), schema), "give --date-order"));
}

TEST_F(Dates, CellsThatDoNotFitAreRefused) {
  EXPECT_TRUE(mentions(train_error(file("y,t\n1,31/01/2024\n2,30/01/2024\n3,01/29/2024\n")),
                       "t.csv:4: column \"t\": \"01/29/2024\" has its day and month in another order"));
  EXPECT_TRUE(mentions(train_error(file("y,t\n1,2024-01-31\n2,2024-01-30\n3,soon\n")),
                       "t.csv:4: column \"t\": \"soon\" is not a date"));
  const Schema schema = train(file("y,t\n1,2024-01-31\n")).schema;
  EXPECT_TRUE(mentions(predict_error(file("t\n45322\n"), schema), "\"45322\" is not a date"));
}

}  // namespace
}  // namespace shardboost
