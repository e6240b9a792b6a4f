#include <arrow/array.h>
#include <arrow/io/memory.h>
#include <arrow/record_batch.h>
#include <fmt/core.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/exception.h>

#include <algorithm>

#include "io/table/parquet/arrow_values.hpp"
#include "io/table/parquet/reader.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

constexpr std::int64_t kValuesPerBatch = 1 << 17;
constexpr std::int64_t kMostDeclaredRows = std::int64_t{1} << 40;

[[noreturn]] void refuse_damage(const std::string& name, std::string_view cause) {
  std::string printable(cause.substr(0, 200));
  std::ranges::replace_if(
      printable, [](char c) { return c < ' ' || c > '~'; }, ' ');
  throw InputError(fmt::format("{}: the Parquet file is damaged or cut short ({}); copy or write it again",
                               name, printable));
}

// Arrow reports some failures as a status and others as an exception.
template <class Work>
auto reading(const std::string& name, const Work& work) {
  try {
    return work();
  } catch (const parquet::ParquetException& error) {
    refuse_damage(name, error.what());
  }
}

template <class Value>
Value checked(arrow::Result<Value> result) {
  PARQUET_THROW_NOT_OK(result.status());
  return std::move(result).ValueUnsafe();
}

class GroupCursor final : public RowCursor {
 public:
  // The batches have a column for each position, in their order.
  GroupCursor(const std::string& name, std::unique_ptr<parquet::arrow::FileReader> file,
              std::unique_ptr<arrow::RecordBatchReader> batches, std::vector<std::size_t> positions,
              std::span<const Want> wants, std::size_t first_row)
      : name_(&name),
        file_(std::move(file)),
        batches_(std::move(batches)),
        positions_(std::move(positions)),
        wants_(wants.begin(), wants.end()),
        spellings_(positions_.size()),
        cells_(wants.size()),
        numbers_(wants.size()),
        next_row_(first_row) {
    wants_.resize(std::max(wants_.size(), positions_.back() + 1));
  }

  Row next() override {
    while (within_batch_ >= batch_rows_) read_batch();
    for (std::size_t i = 0; i < positions_.size(); ++i) {
      const std::size_t position = positions_[i];
      if (wants_[position] == Want::number) numbers_[position] = number_at(*columns_[i], within_batch_);
      if (wants_[position] == Want::cell)
        cells_[position] = cell_at(*columns_[i], within_batch_, spellings_[i]);
    }
    skip(1);
    return {cells_, numbers_};
  }

  void skip(std::size_t rows) override {
    within_batch_ += static_cast<std::int64_t>(rows);
    next_row_ += rows;
  }

  [[nodiscard]] std::size_t position() const override { return next_row_ - 1; }

 private:
  void read_batch() {
    const auto batch = reading(*name_, [&] { return checked(batches_->Next()); });
    if (!batch) refuse_damage(*name_, "a row group has fewer rows than it declares");
    if (const arrow::Status status = batch->Validate(); !status.ok()) refuse_damage(*name_, status.message());
    within_batch_ -= batch_rows_;
    batch_rows_ = batch->num_rows();
    columns_ = batch->columns();
  }

  const std::string* name_;
  std::unique_ptr<parquet::arrow::FileReader> file_;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
  std::vector<std::size_t> positions_;
  std::vector<Want> wants_;
  std::vector<std::string> spellings_;
  std::vector<std::string_view> cells_;
  std::vector<double> numbers_;
  arrow::ArrayVector columns_;
  std::int64_t batch_rows_ = 0;
  std::int64_t within_batch_ = 0;
  std::size_t next_row_;
};

class ArrowReader final : public ParquetReader {
 public:
  ArrowReader(std::string_view bytes, std::string name)
      : name_(std::move(name)), bytes_(std::make_shared<arrow::Buffer>(bytes)) {
    reading(name_, [&] { read_footer(); });
  }

  [[nodiscard]] const ParquetContents& contents() const override { return contents_; }

  [[nodiscard]] std::unique_ptr<RowCursor> open(std::size_t group,
                                                std::span<const Want> wants) const override {
    std::vector<std::size_t> positions;
    for (std::size_t position = 0; position < wants.size(); ++position) {
      if (wants[position] != Want::nothing) positions.push_back(position);
    }
    // Some column must show that the rows are there.
    if (positions.empty()) positions.push_back(std::ranges::max_element(leaves_) - leaves_.begin());
    std::vector<int> leaves(positions.size());
    std::ranges::transform(positions, leaves.begin(),
                           [&](std::size_t position) { return leaves_[position]; });

    return reading(name_, [&]() -> std::unique_ptr<RowCursor> {
      auto file = open_file(std::max<std::int64_t>(kValuesPerBatch / std::ssize(leaves), 256));
      auto batches = checked(file->GetRecordBatchReader({static_cast<int>(group)}, leaves));
      return std::make_unique<GroupCursor>(name_, std::move(file), std::move(batches), std::move(positions),
                                           wants, first_rows_[group]);
    });
  }

 private:
  // Each cursor has its own, since one may not be shared among threads.
  [[nodiscard]] std::unique_ptr<parquet::arrow::FileReader> open_file(std::int64_t batch_rows) const {
    parquet::ReaderProperties storage;
    storage.set_page_checksum_verification(true);
    parquet::ArrowReaderProperties decoding(/*use_threads=*/false);
    decoding.set_pre_buffer(false);
    decoding.set_batch_size(batch_rows);
    decoding.set_coerce_int96_timestamp_unit(
        arrow::TimeUnit::MICRO);  // nanoseconds overflow in the year 2262
    parquet::arrow::FileReaderBuilder builder;
    PARQUET_THROW_NOT_OK(builder.Open(std::make_shared<arrow::io::BufferReader>(bytes_), storage, metadata_));
    return checked(builder.properties(decoding)->Build());
  }

  void read_footer() {
    const auto file = open_file(1);
    metadata_ = file->parquet_reader()->metadata();
    for (const parquet::arrow::SchemaField& column : file->manifest().schema_fields) {
      contents_.names.push_back(column.field->name());
      contents_.types.push_back(column.is_leaf() ? stored_as(*column.field->type()) : StorageType::nested);
      leaves_.push_back(column.column_index);
    }
    std::int64_t rows = 0;
    for (int group = 0; group < metadata_->num_row_groups(); ++group) {
      const std::int64_t declared = metadata_->RowGroup(group)->num_rows();
      if (declared < 0 || declared > kMostDeclaredRows - rows)
        refuse_damage(name_, "it declares more than 2^40 rows");
      contents_.group_rows.push_back(declared);
      first_rows_.push_back(rows);
      rows += declared;
    }
    for (std::size_t position = 0; position < leaves_.size(); ++position) {
      const arrow::DataType& type = *file->manifest().schema_fields[position].field->type();
      if (contents_.types[position] == StorageType::category &&
          static_cast<const arrow::DictionaryType&>(type).ordered())
        contents_.ordered_levels[position] = first_dictionary(position);
    }
  }

  // Each row group repeats an ordered column's whole dictionary.
  [[nodiscard]] std::vector<std::string> first_dictionary(std::size_t position) const {
    const std::vector<std::int64_t>& rows = contents_.group_rows;
    const auto group = std::ranges::find_if(rows, [](std::int64_t count) { return count > 0; });
    if (group == rows.end()) return {};
    const auto file = open_file(kValuesPerBatch);
    const auto batches =
        checked(file->GetRecordBatchReader({static_cast<int>(group - rows.begin())}, {leaves_[position]}));
    const auto batch = checked(batches->Next());
    if (!batch) return {};
    PARQUET_THROW_NOT_OK(batch->Validate());
    const arrow::Array& dictionary =
        *static_cast<const arrow::DictionaryArray&>(*batch->columns()[0]).dictionary();
    std::vector<std::string> levels;
    std::string spelling;
    for (std::int64_t i = 0; i < dictionary.length(); ++i)
      levels.emplace_back(cell_at(dictionary, i, spelling));
    return levels;
  }

  std::string name_;
  std::shared_ptr<arrow::Buffer> bytes_;
  std::shared_ptr<parquet::FileMetaData> metadata_;
  ParquetContents contents_;
  std::vector<int> leaves_;  // by position, the index among Parquet's flat columns; -1 if it is nested
  std::vector<std::size_t> first_rows_;
};

}  // namespace

void shardboost_make_parquet_reader(std::string_view bytes, const std::string& name,
                                    std::unique_ptr<ParquetReader>& reader) {
  reader = std::make_unique<ArrowReader>(bytes, name);
}

}  // namespace shardboost
