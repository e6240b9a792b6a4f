// Prints a model's prediction for a row of zeros, and the last of its SHAP values.
#include <shardboost/error.hpp>
#include <shardboost/explain.hpp>
#include <shardboost/model_file.hpp>

#include <cstdio>
#include <vector>

int main(int count, char** arguments) {
  if (count != 2) return 1;
  try {
    const shardboost::Model model = shardboost::load_model(arguments[1]);
    const std::vector<double> zeros(model.schema.features.size());
    const auto row = shardboost::MatrixView::row_major(zeros.data(), 1, zeros.size());
    std::printf("%.17g %.17g\n", predict_values(model, row).front(), predict_shap(model, row).back());
  } catch (const shardboost::InputError& error) {
    std::puts(error.what());
    return 2;
  }
}
