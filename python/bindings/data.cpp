// Schemas, levels, classes and rows.
#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "bindings.hpp"
#include "core/data/levels.hpp"
#include "core/model/predict.hpp"
#include "core/objective/outputs.hpp"
#include "core/util/parallel.hpp"
#include "io/table/class_map.hpp"
#include "io/text/cells.hpp"
#include "run/pool/frame_columns.hpp"
#include "run/pool/labels.hpp"

namespace shardboost::python {
namespace {

template <class T>
using Vector = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
template <class T>
using Results = nb::ndarray<T, nb::c_contig, nb::device::cpu>;

template <class T, class... Traits>
std::span<T> span_of(const nb::ndarray<T, Traits...>& array) {
  return {array.data(), array.size()};
}

template <class Index>
void bind_indexes(nb::module_& module) {
  module.def("count_indexes", [](const Vector<Index>& indexes, std::size_t levels) {
    return to_numpy(count_indexes(span_of(indexes), levels), {levels});
  });
  const auto find = [](const Vector<Index>& indexes, const Vector<float>& table,
                       const Results<float>& found) {
    look_up(span_of(indexes), span_of(table), span_of(found));
  };
  module.def("look_up", find, nb::arg(), nb::arg(), nb::arg().noconvert());
}

template <class Value>
void bind_stacking(nb::module_& module) {
  const auto stack = [](const std::vector<Array>& columns, const Results<Value>& stacked) {
    std::vector<MatrixView> views(columns.size());
    std::ranges::transform(columns, views.begin(), view_of);
    stack_columns(views, span_of(stacked));
  };
  module.def("stack_columns", stack, nb::arg(), nb::arg().noconvert());
}

}  // namespace

MatrixView view_of(const Array& array) {
  const bool is_float = array.dtype() == nb::dtype<float>();
  const bool is_matrix = array.ndim() == 2;
  if ((!is_float && array.dtype() != nb::dtype<double>()) || (!is_matrix && array.ndim() != 1) ||
      array.stride(0) < 0 || array.stride(array.ndim() - 1) < 0) {
    throw nb::type_error(
        "an array must have floats or doubles, one or two dimensions and no negative stride");
  }
  const bool is_on_gpu = array.device_type() == nb::device::cuda::value ||
                         array.device_type() == nb::device::cuda_managed::value;
  return {.data = array.data(),
          .type = is_float ? ValueType::float32 : ValueType::float64,
          .rows = array.shape(0),
          .columns = is_matrix ? array.shape(1) : 1,
          .row_stride = static_cast<std::size_t>(array.stride(0)),
          .column_stride = is_matrix ? static_cast<std::size_t>(array.stride(1)) : 1,
          .gpu = is_on_gpu ? array.device_id() : -1};
}

MatrixView view_if_any(const OptionalArray& array) { return array ? view_of(*array) : MatrixView(); }

void bind_data(nb::module_& module) {
  nb::enum_<FeatureType::Kind>(module, "Kind")
      .value("number", FeatureType::Kind::number)
      .value("category", FeatureType::Kind::category)
      .value("time", FeatureType::Kind::time);
  nb::class_<FeatureType>(module, "FeatureType")
      .def(nb::init<FeatureType::Kind, std::vector<std::string>>())
      .def_ro("kind", &FeatureType::kind)
      .def_ro("levels", &FeatureType::levels)
      .def_rw("ordered", &FeatureType::ordered)
      .def_rw("frame_dtype", &FeatureType::frame_dtype)
      .def_rw("frame_extras", &FeatureType::frame_extras);
  nb::class_<Notation>(module, "Notation")
      .def_ro("missing", &Notation::missing)
      .def("add_missing",
           [](Notation& self, const std::string& marker) {
             self.missing.push_back(marker);
             self.missing = MissingMarkers(self.missing).texts();
           })
      .def("missing_numbers", [](const Notation& self) { return MissingMarkers(self.missing).numbers(); })
      .def("is_missing", [](const Notation& self,
                            const std::string& text) { return MissingMarkers(self.missing).has(text, {}); })
      .def("parse", [](const Notation& self, const std::string& text, FeatureType::Kind kind) {
        return parse_in_notation(text, kind, self);
      });
  nb::class_<Schema>(module, "Schema")
      .def(nb::init<>())
      .def(nb::init<const Schema&>())
      .def_rw("features", &Schema::features)
      .def("number_features",
           [](Schema& self, std::size_t count) {
             self.features.resize(count);
             parallel_ranges(count, kRowsPerChunk, default_threads(),
                             [&](std::size_t begin, std::size_t end, int) {
                               for (std::size_t i = begin; i < end; ++i)
                                 self.features[i] = 'f' + std::to_string(i);
                             });
           })
      .def_rw("named_features", &Schema::named_features)
      .def_rw("label", &Schema::label)
      .def_rw("classes", &Schema::classes)
      .def_rw("targets", &Schema::targets)
      .def_rw("types", &Schema::types)
      .def_rw("absent_is_missing", &Schema::absent_is_missing)
      .def_prop_ro("width", [](const Schema& self) { return self.features.size(); })
      .def_prop_ro("has_categories",
                   [](const Schema& self) {
                     return std::ranges::count(self.types, FeatureType::Kind::category, &FeatureType::kind) !=
                            0;
                   })
      .def_rw("notation", &Schema::notation)
      .def_ro("unnamed_offset", &Schema::unnamed_offset)
      .def_ro("offset", &Schema::offset);

  module.def("canonical_level",
             [](const std::string& text) { return canonical_level(std::string_view(text)); });
  module.def("canonical_number", [](double value) { return canonical_level(value); });
  module.def("order_levels", [](const std::vector<std::pair<std::string, std::int64_t>>& counted,
                                const std::vector<std::string>& known) {
    LevelCounts counts;
    for (const auto& [level, count] : counted) counts[level] += count;
    return std::pair(order_levels(counts, known), looks_like_identifier(counts));
  });
  module.def("find_levels", [](const FeatureType& type, const std::vector<std::string>& levels) {
    const LevelCodes codes(type.levels);
    std::vector<std::optional<std::uint16_t>> found;
    found.reserve(levels.size());
    for (const std::string& level : levels) found.push_back(codes.find(level));
    return found;
  });
  module.def("order_classes", [](const std::vector<std::string>& names) { return ClassMap(names).names(); });
  module.def("find_classes",
             [](const std::vector<std::string>& classes, const std::vector<std::string>& names) {
               const ClassMap map(classes);
               std::vector<std::optional<std::size_t>> found;
               found.reserve(names.size());
               for (const std::string& name : names) found.push_back(map.find(name));
               return found;
             });
  module.def("count_outputs",
             [](const Config& config, const Schema& schema) { return outputs_of(config.params, schema); });
  module.def("count_class_indexes", [](const Array& labels) { return count_class_indexes(view_of(labels)); });
  bind_indexes<std::int64_t>(module);  // first, since any other array is converted for the first
  bind_indexes<std::int32_t>(module);
  bind_indexes<std::int16_t>(module);
  bind_indexes<std::int8_t>(module);
  bind_stacking<float>(module);
  bind_stacking<double>(module);

  nb::class_<HeldFeatures>(module, "Features")
      .def("__init__",
           [](HeldFeatures* self, const Array& dense) {
             new (self) HeldFeatures{Features(view_of(dense)), {dense}};
           })
      .def_static("sparse", [](std::size_t columns, const Vector<std::int64_t>& starts,
                               const Vector<std::int32_t>& indexes, const Array& values, double absent) {
        const SparseRows rows{starts.data(), indexes.data(), values.data(), view_of(values).type, absent};
        return HeldFeatures{Features(MatrixView::sparse_rows(&rows, starts.size() - 1, columns)),
                            {Array(starts), Array(indexes), values}};
      });
  nb::class_<HeldRows>(module, "Rows")
      .def("__init__",
           [](HeldRows* self, const std::optional<HeldFeatures>& features, const Array& labels,
              const OptionalArray& weights, const OptionalArray& offsets, const OptionalArray& queries) {
             HeldRows rows{{features ? features->views : Features(), view_of(labels), view_if_any(weights),
                            view_if_any(offsets), view_if_any(queries)},
                           features ? features->arrays : std::vector<Array>()};
             for (const OptionalArray& array : {OptionalArray(labels), weights, offsets, queries}) {
               if (array) rows.arrays.push_back(*array);
             }
             new (self) HeldRows(std::move(rows));
           });
  module.def("score", [](const HeldRows& rows, const Schema& schema, const Config& config, bool local_rows,
                         const Vector<double>& margins) {
    const Unlocked unlocked;
    return score_rows(rows.views, schema, config.params, {margins.data(), margins.size()}, local_rows);
  });
  module.def("values_from",
             [](const Config& config, const nb::ndarray<const double, nb::ndim<2>, nb::c_contig>& margins) {
               const Model shape{config.params, {}, std::vector<double>(margins.shape(1)), {}};
               return to_numpy(values_from(shape, {margins.data(), margins.data() + margins.size()}),
                               {margins.shape(0), margins.shape(1)});
             });
}

}  // namespace shardboost::python
