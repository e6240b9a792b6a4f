#include "io/table/parquet/arrow_values.hpp"

#include <arrow/array.h>
#include <arrow/scalar.h>
#include <arrow/util/float16.h>
#include <fmt/core.h>

#include <array>
#include <charconv>
#include <limits>

#include "io/text/times.hpp"

namespace shardboost {
namespace {

using arrow::Type;

constexpr double kNull = std::numeric_limits<double>::quiet_NaN();

bool is_text(Type::type type) { return arrow::is_base_binary_like(type) || arrow::is_binary_view_like(type); }

template <class Value>
Value raw(const arrow::Array& array, std::int64_t row) {
  return array.data()->GetValues<Value>(1)[row];
}

template <class TimeType, class Ticks>
double seconds_at(const arrow::Array& array, std::int64_t row) {
  constexpr std::array<std::int64_t, 4> kPerSecond = {1, 1'000, 1'000'000, 1'000'000'000};
  const std::int64_t per_second = kPerSecond[static_cast<const TimeType&>(*array.type()).unit()];
  const std::int64_t ticks = raw<Ticks>(array, row);
  const std::int64_t whole = ticks / per_second - (ticks % per_second < 0 ? 1 : 0);
  const std::int64_t rest = (ticks % per_second + per_second) % per_second;
  return seconds_of(whole, rest * (kPerSecond.back() / per_second));
}

std::string decimal_at(const arrow::Array& array, std::int64_t row) {
  if (array.type_id() != Type::DECIMAL128) return array.GetScalar(row).ValueOrDie()->ToString();
  return static_cast<const arrow::Decimal128Array&>(array).FormatValue(row);
}

}  // namespace

StorageType stored_as(const arrow::DataType& type) {
  const Type::type id = type.id();
  if (id == Type::DICTIONARY) {
    return is_text(static_cast<const arrow::DictionaryType&>(type).value_type()->id()) ? StorageType::category
                                                                                       : StorageType::nested;
  }
  if (is_text(id) || id == Type::NA) return StorageType::text;
  if (arrow::is_numeric(id) || arrow::is_decimal(id) || id == Type::BOOL) return StorageType::number;
  return arrow::is_temporal(id) || id == Type::DURATION ? StorageType::time : StorageType::nested;
}

double number_at(const arrow::Array& array, std::int64_t row) {
  if (array.IsNull(row)) return kNull;
  switch (array.type_id()) {
    case Type::DOUBLE:
      return raw<double>(array, row);
    case Type::FLOAT:
      return raw<float>(array, row);
    case Type::HALF_FLOAT:
      return arrow::util::Float16::FromBits(raw<std::uint16_t>(array, row)).ToDouble();
    case Type::BOOL:
      return static_cast<const arrow::BooleanArray&>(array).Value(row) ? 1 : 0;
    case Type::INT8:
      return raw<std::int8_t>(array, row);
    case Type::INT16:
      return raw<std::int16_t>(array, row);
    case Type::INT32:
      return raw<std::int32_t>(array, row);
    case Type::INT64:
      return static_cast<double>(raw<std::int64_t>(array, row));
    case Type::UINT8:
      return raw<std::uint8_t>(array, row);
    case Type::UINT16:
      return raw<std::uint16_t>(array, row);
    case Type::UINT32:
      return raw<std::uint32_t>(array, row);
    case Type::UINT64:
      return static_cast<double>(raw<std::uint64_t>(array, row));
    case Type::DATE32:
      return 86'400.0 * raw<std::int32_t>(array, row);
    case Type::DATE64:
      return static_cast<double>(raw<std::int64_t>(array, row)) / 1000;
    case Type::TIMESTAMP:
      return seconds_at<arrow::TimestampType, std::int64_t>(array, row);
    case Type::TIME32:
      return seconds_at<arrow::Time32Type, std::int32_t>(array, row);
    case Type::TIME64:
      return seconds_at<arrow::Time64Type, std::int64_t>(array, row);
    case Type::DURATION:
      return seconds_at<arrow::DurationType, std::int64_t>(array, row);
    default: {
      // By way of its digits, so that it rounds as in a text file.
      const std::string digits = decimal_at(array, row);
      double value = kNull;
      std::from_chars(digits.data(), digits.data() + digits.size(), value);
      return value;
    }
  }
}

std::string_view cell_at(const arrow::Array& array, std::int64_t row, std::string& spelling) {
  if (array.IsNull(row)) return {};
  switch (array.type_id()) {
    case Type::STRING:
    case Type::BINARY:
      return static_cast<const arrow::BinaryArray&>(array).GetView(row);
    case Type::LARGE_STRING:
    case Type::LARGE_BINARY:
      return static_cast<const arrow::LargeBinaryArray&>(array).GetView(row);
    case Type::STRING_VIEW:
    case Type::BINARY_VIEW:
      return static_cast<const arrow::BinaryViewArray&>(array).GetView(row);
    case Type::DICTIONARY: {
      const auto& codes = static_cast<const arrow::DictionaryArray&>(array);
      return cell_at(*codes.dictionary(), codes.GetValueIndex(row), spelling);
    }
    case Type::BOOL:
      return number_at(array, row) != 0 ? "true" : "false";
    case Type::INT64:
      return spelling = std::to_string(raw<std::int64_t>(array, row));
    case Type::UINT64:
      return spelling = std::to_string(raw<std::uint64_t>(array, row));
    default:
      return spelling = arrow::is_decimal(array.type_id()) ? decimal_at(array, row)
                                                           : fmt::format("{}", number_at(array, row));
  }
}

}  // namespace shardboost
