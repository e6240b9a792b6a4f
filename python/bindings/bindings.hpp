#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <initializer_list>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/params/switches.hpp"
#include "gil.hpp"
#include "run/arrays.hpp"
#include "shardboost/params.hpp"

namespace shardboost::python {

namespace nb = nanobind;

using Array = nb::ndarray<nb::ro>;
using OptionalArray = std::optional<Array>;
using WithoutGil = nb::call_guard<Unlocked>;
using NumPyArray = nb::ndarray<nb::numpy>;
using NamedValues = std::vector<std::pair<std::string, ParamValue>>;

// One dictionary of parameters: what to train, and how to run.
struct Config {
  Params params;
  Switches switches;
};

// Views, and the arrays that they look into.
template <class Views>
struct Held {
  Views views;
  std::vector<Array> arrays;
};
using HeldFeatures = Held<Features>;
using HeldRows = Held<Rows>;

// Of floats or doubles, in one or two dimensions.
MatrixView view_of(const Array& array);
MatrixView view_if_any(const OptionalArray& array);
Settings settings_from(const NamedValues& values);
// A path, or a file's text, need not be UTF-8.
nb::str text_of(std::string_view bytes);
NamedValues values_of(const Params& params);

// Hands the values over without a copy.
template <class T>
NumPyArray to_numpy(std::vector<T> values, std::initializer_list<std::size_t> shape) {
  auto* owned = new std::vector<T>(std::move(values));
  const nb::capsule owner(owned, [](void* vector) noexcept { delete static_cast<std::vector<T>*>(vector); });
  return {owned->data(), shape, owner, {}, nb::dtype<T>()};
}

void bind_data(nb::module_& module);
void bind_model(nb::module_& module);
void bind_pool(nb::module_& module);

}  // namespace shardboost::python
