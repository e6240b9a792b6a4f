#include <fcntl.h>
#include <sys/resource.h>

#include <cmath>
#include <csignal>
#include <system_error>

#include "dist/thread_communicator.hpp"
#include "io/output_file.hpp"
#include "io/table/prediction_writer.hpp"
#include "io/text/csv_writer.hpp"
#include "reading.hpp"
#include "sample_model.hpp"

namespace shardboost {
namespace {

namespace fs = std::filesystem;

class Output : public FileTest {
 protected:
  [[nodiscard]] auto file_count() const { return std::distance(fs::directory_iterator(path_of("")), {}); }

  // Of four rows, as three ranks write them; the middle rank has none.
  std::string predictions(const Model& model, PredictionKind kind) {
    const Values features = {0, 0, 0, 1, 0, NAN, 0, 2};
    run_on_threads(3, [&](Communicator& ranks) {
      const int first[] = {0, 1, 1, 4};
      const int rank = ranks.rank();
      const MatrixView own =
          MatrixView::row_major(&features[2 * first[rank]], first[rank + 1] - first[rank], 2);
      write_predictions(ranks, model, {own, {}, {}}, {kind}, path_of("p.csv"));
    });
    return contents_of("p.csv");
  }
};

// Makes files stop growing, as a full disk does.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &saved_);
    const rlimit limit{bytes, saved_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &saved_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit saved_{};
};

TEST_F(Output, AppearsOnlyWhenCommitted) {
  file("old", "f");
  {
    OutputFile output(path_of("f"));
    output.write(std::string(3 << 20, 'x'));
    EXPECT_EQ(contents_of("f"), "old");
  }
  EXPECT_EQ(file_count(), 1);
  write_file(path_of("f"), "new");
  EXPECT_EQ(contents_of("f"), "new");
  EXPECT_EQ(file_count(), 1);
}

TEST_F(Output, AnUnfinishedFileHasNoNameForAKillToLeaveBehind) {
  if (!FileDescriptor(::open(fs::path(path_of("")).c_str(), O_WRONLY | O_TMPFILE, 0600)).is_open())
    GTEST_SKIP() << "this file system has no unnamed files";
  OutputFile output(path_of("f"));
  output.write(std::string(3 << 20, 'x'));
  EXPECT_EQ(file_count(), 0);
  output.commit();
  EXPECT_EQ(file_count(), 1);
}

TEST_F(Output, AFullDiskIsAnErrorThatKeepsTheOldFile) {
  file("old", "f");
  const auto overfill = [&] {
    const FileSizeLimit limit(10);
    write_file(path_of("f"), std::string(100, 'x'));
  };
  EXPECT_THROW(overfill(), std::system_error);
  EXPECT_EQ(contents_of("f"), "old");
  EXPECT_EQ(file_count(), 1);
}

TEST_F(Output, ReplacingKeepsALinkAndPermissions) {
  file("old", "f");
  fs::permissions(path_of("f"), fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("f", path_of("link"));
  write_file(path_of("link"), "new");
  EXPECT_EQ(contents_of("f"), "new");
  EXPECT_TRUE(fs::is_symlink(path_of("link")));
  EXPECT_EQ(fs::status(path_of("f")).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(Output, APathIsCheckedWithoutLeavingAnything) {
  check_writable(path_of("f"));
  EXPECT_EQ(file_count(), 0);
  EXPECT_TRUE(mentions(error_of([&] { check_writable(path_of("no/f")); }), "its folder does not exist"));
  make_output_folder(path_of("a/b"));
  EXPECT_TRUE(mentions(error_of([&] { check_writable(path_of("a/b")); }), "Is a directory"));
  file("", "f");
  EXPECT_TRUE(mentions(error_of([&] { make_output_folder(path_of("f")); }), "cannot be made a folder"));
}

TEST(Csv, QuotesTextAndWritesShortestDigits) {
  CsvWriter csv;
  csv.text("a,\"b\"")
      .text("é")
      .number(0.1)
      .number(1e300)
      .number(NAN)
      .integer(-3)
      .end_row()
      .number(NAN)
      .end_row();
  EXPECT_EQ(csv.str(), "\"a,\"\"b\"\"\",é,0.1,1e+300,,-3\n\"\"\n");
}

TEST(Csv, TextNeverBecomesAFormula) {
  CsvWriter csv;
  for (const char* text : {"=1+1", "@sum", "-2+3", "\t=1", "-1", "+1", "-", "<=50K"}) csv.text(text);
  EXPECT_EQ(csv.str(), "'=1+1,'@sum,'-2+3,\"'\t=1\",-1,+1,-,<=50K");
}

TEST_F(Output, PredictionsOfAllRanksAreWrittenInRowOrder) {
  const Model model = sample_model();
  EXPECT_EQ(predictions(model, PredictionKind::margin), "prediction\n-1.75\n3.25\n-1.75\n3.25\n");
  EXPECT_EQ(predictions(model, PredictionKind::class_label),
            "prediction\nno\n\"yes, sir\"\nno\n\"yes, sir\"\n");
  EXPECT_EQ(predictions(model, PredictionKind::leaf), "tree_0\n1\n2\n1\n2\n");
  EXPECT_NEAR(std::stod(predictions(model, PredictionKind::value).substr(11)), 1 / (1 + std::exp(1.75)),
              1e-12);
}

TEST_F(Output, MulticlassColumnsAreNamedByTheirLabels) {
  Model model = sample_model();
  model.params.objective = Objective::multiclass;
  model.base_margins = {0, 0};
  model.trees.clear();
  EXPECT_EQ(predictions(model, PredictionKind::value),
            "no,\"yes, sir\"\n0.5,0.5\n0.5,0.5\n0.5,0.5\n0.5,0.5\n");
}

TEST_F(Output, AFeatureCalledBiasMakesWayForTheLastShapColumn) {
  Model model = sample_model();
  model.trees.clear();
  model.schema.features = {"bias", "b"};
  EXPECT_TRUE(mentions(predictions(model, PredictionKind::shap), "bias_,b,bias\n"));
  model.schema.features = {"bias", "bias_"};
  model.schema.classes = {"p", "q"};
  model.params.objective = Objective::multiclass;
  model.base_margins = {0, 0};
  EXPECT_TRUE(mentions(predictions(model, PredictionKind::shap),
                       "p:bias__,p:bias_,p:bias,q:bias__,q:bias_,q:bias\n"));
}

TEST_F(Output, ClassesOfARegressionModelAreRefused) {
  Model model = sample_model();
  model.params.objective = Objective::l2;
  model.schema.classes.clear();
  EXPECT_TRUE(mentions(error_of([&] { predictions(model, PredictionKind::class_label); }), "--output value"));
  EXPECT_EQ(file_count(), 0);
}

}  // namespace
}  // namespace shardboost
