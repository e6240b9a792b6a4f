// The C API's tables, models and predictions.
#include <algorithm>
#include <string_view>
#include <utility>
#include <vector>

#include "capi/boundary.hpp"
#include "capi/table.hpp"
#include "core/model/missing_values.hpp"
#include "core/params/convert.hpp"
#include "core/params/names.hpp"
#include "run/pool/prediction.hpp"
#include "run/pool/process.hpp"
#include "shardboost/c_api.h"
#include "shardboost/model_file.hpp"

namespace shardboost::capi {
namespace {

Switches prediction_switches(const Settings& settings) {
  for (const Setting& setting : settings) {
    if (const std::string_view name = canonical_name(setting); name != "device" && name != "threads")
      refuse(setting, setting.name + " is no setting of prediction; there are device and threads");
  }
  return switches_from(settings);
}

}  // namespace

extern "C" {

const char* shardboost_version() { return SHARDBOOST_VERSION; }

shardboost_status shardboost_table_from_memory(const shardboost_rows* rows, shardboost_table** table) {
  return guarded([&] {
    shardboost_table*& made = needed(table, "table");
    made = make_memory_table(needed(rows, "rows")).release();
  });
}

shardboost_status shardboost_table_from_sparse(const shardboost_rows* rows, const shardboost_entries* entries,
                                               shardboost_table** table) {
  return guarded([&] {
    shardboost_table*& made = needed(table, "table");
    made = make_memory_table(needed(rows, "rows"), &needed(entries, "entries")).release();
  });
}

shardboost_status shardboost_table_from_file(const char* path, const shardboost_setting* settings,
                                             shardboost_table** table) {
  return guarded([&] {
    shardboost_table*& made = needed(table, "table");
    made = make_file_table(&needed(path, "path"), read_settings(settings)).release();
  });
}

shardboost_status shardboost_predict(const shardboost_model* model, const shardboost_table* table,
                                     shardboost_output output, const shardboost_setting* settings,
                                     shardboost_predictions* predictions) {
  return guarded([&] {
    shardboost_predictions& made = needed(predictions, "predictions");
    const Model& own = needed(model, "model").model;
    if (output > SHARDBOOST_SHAP_INTERACTIONS) throw InputError("there is no such output");
    const auto kind = static_cast<Output>(output);
    const ReadRows read = needed(table, "table").for_prediction(own.schema);
    std::ranges::for_each(read.warnings, add_warning);
    const std::vector<double> values = predict(own, read.rows.features, kind, read.rows.offsets,
                                               prediction_switches(read_settings(settings)));
    const MissingValueWatch watch(own);
    std::vector<std::int64_t> missing(watch.features().size());
    watch.count(read.rows.features.view(), missing);
    std::ranges::for_each(
        watch.warnings(own.schema, missing, static_cast<std::int64_t>(read.rows.features.rows())),
        add_warning);
    made = {new double[values.size()], read.rows.features.rows(), columns_of(own, kind)};
    std::ranges::copy(values, made.values);
  });
}

const char* shardboost_model_class(const shardboost_model* model, size_t index) {
  if (model == nullptr || index >= model->model.schema.classes.size()) return nullptr;
  return model->model.schema.classes[index].c_str();
}

const char* shardboost_model_feature(const shardboost_model* model, size_t index) {
  if (model == nullptr || index >= model->model.schema.features.size()) return nullptr;
  return model->model.schema.features[index].c_str();
}

const char* shardboost_model_param(const shardboost_model* model, const char* name) {
  thread_local std::string text;
  const shardboost_status status = guarded([&] {
    const Settings settings = settings_of(needed(model, "model").model.params);
    const auto found =
        std::ranges::find(settings, canonical_name({&needed(name, "name"), {}}), &Setting::name);
    text = found != settings.end() ? to_text(found->value) : "";
  });
  return status == SHARDBOOST_OK ? text.c_str() : nullptr;
}

shardboost_status shardboost_model_save(const shardboost_model* model, const char* path) {
  return guarded([&] { save_model(needed(model, "model").model, &needed(path, "path")); });
}

shardboost_status shardboost_model_load(const char* path, shardboost_model** model) {
  return guarded([&] {
    shardboost_model*& made = needed(model, "model");
    made = new shardboost_model{load_model(&needed(path, "path"))};
  });
}

void shardboost_table_free(shardboost_table* table) { delete table; }
void shardboost_model_free(shardboost_model* model) { delete model; }

void shardboost_predictions_free(shardboost_predictions* predictions) {
  if (predictions != nullptr) delete[] std::exchange(*predictions, {}).values;
}

shardboost_status shardboost_release() {
  return guarded([] { leave_processes(false); });
}

}  // extern "C"

}  // namespace shardboost::capi
