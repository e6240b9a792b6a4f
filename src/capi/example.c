/* Chooses a tree size with a pool, trains it, and predicts with the saved model.
 *   cc example.c -lshardboost && ./a.out
 */
#include <shardboost/c_api.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 2000, COLUMNS = 3, TRIALS = 3 };

static float features[ROWS][COLUMNS];
static double labels[ROWS];

static void check(shardboost_status status) {
  if (status == SHARDBOOST_OK) return;
  fprintf(stderr, "shardboost: %s\n", shardboost_last_error());
  exit(EXIT_FAILURE);
}

static shardboost_table* make_table(void) {
  const shardboost_rows rows = {.struct_size = sizeof rows,
                                .features = features,
                                .type = SHARDBOOST_FLOAT,
                                .rows = ROWS,
                                .columns = COLUMNS,
                                .labels = labels};
  shardboost_table* table = NULL;
  for (int row = 0; row < ROWS; ++row) {
    for (int column = 0; column < COLUMNS; ++column) features[row][column] = (float)rand() / (float)RAND_MAX;
    labels[row] = features[row][0] * features[row][1] > features[row][2];
  }
  check(shardboost_table_from_memory(&rows, &table));
  return table;
}

static const char* best_leaves(const shardboost_table* table) {
  const shardboost_setting common[] = {
      {"objective", "binary"}, {"rounds", "30"}, {"folds", "3"}, {NULL, NULL}};
  const shardboost_setting sizes[TRIALS][2] = {
      {{"max_leaves", "2"}}, {{"max_leaves", "8"}}, {{"max_leaves", "32"}}};
  const shardboost_setting* const trials[TRIALS] = {sizes[0], sizes[1], sizes[2]};
  shardboost_result results[TRIALS];
  shardboost_pool* pool = NULL;
  int best = 0;

  check(shardboost_pool_open(table, common, NULL, &pool));
  check(shardboost_pool_evaluate(pool, trials, TRIALS, NULL, NULL, results, NULL));
  shardboost_pool_free(pool);
  for (int trial = 0; trial < TRIALS; ++trial) {
    printf("%2s leaves: log loss %.4f\n", sizes[trial][0].value, results[trial].score);
    if (results[trial].score < results[best].score) best = trial;
  }
  return sizes[best][0].value;
}

int main(void) {
  shardboost_table* table = make_table();
  const shardboost_setting settings[] = {
      {"objective", "binary"}, {"max_leaves", best_leaves(table)}, {NULL, NULL}};
  shardboost_model* model = NULL;
  shardboost_predictions predictions;
  int right = 0;

  check(shardboost_train(table, NULL, settings, &model, NULL));
  check(shardboost_model_save(model, "example-model.json"));
  shardboost_model_free(model);

  check(shardboost_model_load("example-model.json", &model));
  check(shardboost_predict(model, table, SHARDBOOST_VALUE, NULL, &predictions));
  for (int row = 0; row < ROWS; ++row) right += (predictions.values[row] > 0.5) == labels[row];
  printf("%d of %d rows are right\n", right, ROWS);

  shardboost_predictions_free(&predictions);
  shardboost_model_free(model);
  shardboost_table_free(table);
  check(shardboost_release());
  return right > ROWS * 0.95 ? EXIT_SUCCESS : EXIT_FAILURE;
}
