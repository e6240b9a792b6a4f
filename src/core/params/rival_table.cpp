#include "core/params/rival_table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "core/objective/objective.hpp"
#include "core/params/convert.hpp"
#include "core/params/lists.hpp"
#include "core/params/words.hpp"

namespace shardboost {
namespace {

using enum Treatment;

bool is_lambdarank(const Params& params) { return is_ranking(params.objective); }

bool has_rank_gains(const Params& params) {
  return is_lambdarank(params) || std::ranges::count(params.metrics, Metric::ndcg, &Metric::kind) != 0;
}

constexpr auto kRivalParams = std::to_array<RivalParam>({
    {"device device_type", mapped, "",
     "Where to train: `auto`, `cpu`, `cpu:4`, `cuda` or `cuda:0,2`. `gpu` and `cuda_exp` mean `cuda`."},
    {"tree_method", mapped, "hist auto gpu_hist",
     "`gpu_hist` means `cuda` unless `device` is given; `hist` and `auto` change nothing."},
    {"gpu_id gpu_device_id", mapped, "", "The first GPU to use; -1 leaves it open."},
    {"n_gpus num_gpu", mapped, "", "How many GPUs to use; -1 is all and 0 is the CPU."},
    {"threads num_threads n_jobs nthread nthreads num_thread", mapped, "",
     "CPU threads per rank; 0 and -1 are the default."},
    {"verbose verbosity", mapped, "", "0 or less hides progress and notes."},
    {"silent", mapped, "", "True hides progress and notes."},
    {"num_class num_classes", mapped, "", "Checked against the classes in the data."},
    {"first_metric_only", mapped, "true false", "True; false too unless early stopping has several metrics."},

    {"force_row_wise", harmless},
    {"force_col_wise", harmless},
    {"predictor", harmless},
    {"gpu_platform_id", harmless},
    {"gpu_use_dp", harmless},
    {"feature_pre_filter", harmless},
    {"is_enable_sparse enable_sparse is_sparse sparse", harmless},
    {"enable_bundle bundle is_enable_bundle", harmless},
    {"deterministic", harmless},
    {"histogram_pool_size hist_pool_size", harmless},
    {"two_round two_round_loading use_two_round_loading", harmless},
    {"precise_float_parser", harmless},
    {"pre_partition is_pre_partition", harmless},
    {"time_out", harmless},
    {"local_listen_port local_port port", harmless},
    {"metric_freq output_freq", harmless},
    {"is_provide_training_metric is_training_metric train_metric training_metric", harmless},
    {"importance_type", harmless},
    {"saved_feature_importance_type", harmless},
    {"validate_parameters", harmless},
    {"use_label_encoder", harmless},
    {"use_rmm", harmless},
    {"fail_on_invalid_gpu_id", harmless},
    {"single_precision_histogram", harmless},
    {"deterministic_histogram", harmless},
    {"max_cached_hist_node", harmless},
    {"sparse_threshold", harmless},
    {"debug_synchronize", harmless},
    {"disable_default_eval_metric", harmless},
    {"seed_per_iteration", harmless},
    {"refresh_leaf", harmless},
    {"enable_categorical", harmless},
    {"data_random_seed data_seed", harmless},
    {"objective_seed", harmless},
    {"top_k topk", harmless},
    {"refit_decay_rate", harmless},
    {"linear_lambda", harmless},
    {"cegb_tradeoff", harmless},
    {"num_grad_quant_bins", harmless},
    {"quant_train_renew_leaf", harmless},
    {"stochastic_rounding", harmless},
    {"fair_c", harmless},
    {"lambdarank_bias_norm", harmless},
    {"auc_mu_weights", harmless},
    {"pred_early_stop_freq", harmless},
    {"pred_early_stop_margin", harmless},
    {"convert_model_language", harmless},

    {"alpha", restricted, "",
     "it is the L1 penalty to XGBoost, and the quantile or Huber's threshold to LightGBM, so write "
     "reg_alpha, "
     "quantile or huber_delta"},
    {"monotone_constraints_method mc_method monotone_constraining_method", restricted, "basic", "",
     is_monotone},
    {"monotone_penalty mc_penalty monotone_splits_penalty ms_penalty", restricted, "0", "", is_monotone},
    {"lambdarank_norm", restricted, "true", "", is_lambdarank},
    {"lambdarank_normalization", restricted, "true", "", is_lambdarank},
    {"lambdarank_score_normalization", restricted, "true", "", is_lambdarank},
    {"lambdarank_pair_method", restricted, "topk", "", is_lambdarank},
    {"lambdarank_unbiased", restricted, "false", "", is_lambdarank},
    {"lambdarank_position_bias_regularization", restricted, "0", "", is_lambdarank},
    {"ndcg_exp_gain", restricted, "true", "", has_rank_gains},
    {"label_gain", restricted, "none", "a label's gain is 2^label - 1; leave it out", has_rank_gains},
    {"sampling_method", restricted, "uniform", "the nearest is data_sample_strategy = goss"},
    {"tree_learner tree tree_learner_type tree_type", restricted,
     "serial data data_parallel feature feature_parallel"},
    {"updater", restricted, "grow_quantile_histmaker grow_gpu_hist"},
    {"process_type", restricted, "default"},
    {"bagging_by_query", restricted, "false"},
    {"linear_tree linear_trees", restricted, "false"},
    {"use_quantized_grad", restricted, "false"},
    {"reg_sqrt", restricted, "false"},
    {"sigmoid", restricted, "1"},
    {"boost_from_average", restricted, "true"},
    {"missing",
     restricted,
     "nan",
     {"leave missing cells empty", "leave missing cells empty, or put NaN in their place",
      "give missing to the Dataset, or put NaN in its place"}},
    {"multi_error_top_k", restricted, "1"},
    {"min_data_in_bin", restricted, "1"},
    {"bin_construct_sample_cnt subsample_for_bin", restricted, "200000"},
    {"max_bin_by_feature", restricted, "none"},
    {"forcedbins_filename", restricted, "none"},
    {"forcedsplits_filename forced_splits forced_splits_file forced_splits_filename fs", restricted, "none"},
    {"feature_contri fc feature_contrib feature_penalty fp", restricted, "none"},
    {"feature_types", restricted, "none"},
    {"cegb_penalty_split", restricted, "0"},
    {"cegb_penalty_feature_lazy", restricted, "none"},
    {"cegb_penalty_feature_coupled", restricted, "none"},
    {"categorical_feature cat_column cat_feature categorical_column categorical_features",
     restricted,
     "none auto",
     {"use --categorical, or categorical under [data]", "mark the table's columns as categorical",
      "give categorical to the Dataset, or categorical_features to the estimator"}},
    {"group_column group group_id query query_column query_id",
     restricted,
     "none",
     {"use --group, or group under [data]", "give the table its queries",
      "give group to the Dataset or to fit"}},
    {"input_model model_in model_input",
     restricted,
     "none",
     {"use --init-model, or init_model under [data]", "leave it out", "give init_model to train or fit"}},
    {"snapshot_freq save_period", restricted, "-1", {"use --checkpoint", "leave it out", "leave it out"}},
    {"save_binary is_save_binary is_save_binary_file", restricted, "false"},
    {"num_machines num_machine", restricted, "1", "start the ranks with mpirun"},
    {"machines nodes workers", restricted, "none", "start the ranks with mpirun"},
    {"machine_list_filename machine_list machine_list_file mlist", restricted, "none",
     "start the ranks with mpirun"},
    {"label_column label",
     restricted,
     "",
     {"use --label, or label under [data]", "give the table its labels", "give the labels to the Dataset"}},
    {"weight_column weight",
     restricted,
     "",
     {"use --weight, or weight under [data]", "give the table its weights", "give weight to the Dataset"}},
    {"ignore_column blacklist ignore_feature",
     restricted,
     "",
     {"use --ignore, or ignore under [data]", "leave those columns out of the table",
      "drop those columns from the table"}},
    {"output_model model_out model_output",
     restricted,
     "",
     {"use --model", "use shardboost_model_save", "save the model after training"}},
    {"output_result name_pred pred_name predict_name predict_result prediction_name prediction_result",
     restricted,
     "",
     {"use --out", "shardboost_predict gives the values", "predict returns the values"}},
    {"predict_raw_score is_predict_raw_score predict_rawscore raw_score",
     restricted,
     "false",
     {"use predict --output margin", "predict SHARDBOOST_MARGIN", R"(use predict(x, "margin"))"}},
    {"predict_leaf_index is_predict_leaf_index leaf_index",
     restricted,
     "false",
     {"use predict --output leaf", "predict SHARDBOOST_LEAF", R"(use predict(x, "leaf"))"}},
    {"predict_contrib contrib is_predict_contrib",
     restricted,
     "false",
     {"use predict --output shap", "predict SHARDBOOST_SHAP", R"(use predict(x, "shap"))"}},
    {"pred_early_stop", restricted, "false"},
});

bool means(const ParamValue& value, std::string_view word) {
  const ParamValue wanted = std::string(word);
  const std::string given = as_word(value);
  if (given == word) return true;
  if (word == "none") return is_nothing(value);
  if (word == "true" || word == "false") return as_boolean(value) == as_boolean(wanted);
  return as_real(wanted) && as_real(value) == as_real(wanted);
}

}  // namespace

void RivalParam::check(const Setting& setting) const {
  const std::vector<std::string_view> words = split(accepted);
  if (words.empty() && treatment != restricted) return;
  if (std::ranges::any_of(words, [&](std::string_view word) { return means(setting.value, word); })) return;

  std::string advice = "leave it out";
  if (treatment == restricted && !note.command.empty()) {
    advice = note.text();
  } else if (!words.empty()) {
    advice += fmt::format(", or give {}", fmt::join(words, " or "));
  }
  refuse(setting, fmt::format("{} = {} is not supported; {}", setting.name, to_text(setting.value), advice));
}

std::span<const RivalParam> rival_table() { return kRivalParams; }

const RivalParam* find_rival_param(std::string_view name) {
  const std::string key = replaced(name, '-', '_');
  for (const RivalParam& rival : kRivalParams) {
    if (is_one_of(key, rival.names)) return &rival;
  }
  return nullptr;
}

}  // namespace shardboost
