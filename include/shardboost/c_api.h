/* The C interface of shardboost. Link with -lshardboost.
 *
 * A function that can fail returns a status, sets no output then, and leaves a message for
 * shardboost_last_error(). Text is UTF-8. Any thread may use any handle, but none may be freed while in use.
 * A later version may add to the enumerations, and to those structs that say so; the others never change.
 */
#ifndef SHARDBOOST_C_API_H
#define SHARDBOOST_C_API_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  SHARDBOOST_OK = 0,
  SHARDBOOST_FAILED = 1,   /* such as a lost device, or no memory */
  SHARDBOOST_BAD_INPUT = 2 /* data, settings or files that the caller can mend */
} shardboost_status;

/* Of this thread's last call that failed. It lasts until the next one does. */
const char* shardboost_last_error(void);
/* Likewise. After SHARDBOOST_BAD_INPUT the code is bad_input, unknown_option, bad_value, missing_option,
 * conflict or too_large, and the option is the setting concerned. Either may be empty. */
const char* shardboost_last_error_code(void);
const char* shardboost_last_error_option(void);
/* Of this thread's last call that returned a status: a line for each, or nothing. */
const char* shardboost_last_warnings(void);
const char* shardboost_version(void);

/* A list of settings ends with one whose name is NULL. NULL is an empty list. */
typedef struct {
  const char* name;
  const char* value;
} shardboost_setting;

typedef struct shardboost_table shardboost_table;
typedef struct shardboost_model shardboost_model;
typedef struct shardboost_pool shardboost_pool;

/* Tables. */

typedef enum { SHARDBOOST_FLOAT = 0, SHARDBOOST_DOUBLE = 1 } shardboost_type;

/* Rows in the caller's memory. NaN is a missing value. Members that are not needed are 0. */
typedef struct {
  size_t struct_size;   /* sizeof(shardboost_rows), since later versions may add members at the end */
  const void* features; /* not copied, so they must outlive the table and its pools */
  shardboost_type type;
  size_t rows;
  size_t columns;
  size_t row_stride; /* in values; if both strides are 0, the features are row-major without gaps */
  size_t column_stride;
  const double* labels; /* these four are copied, and have one value per row */
  const double* weights;
  const double* offsets;
  const double* queries;           /* neighbours with equal values are one query */
  const char* const* names;        /* by column */
  const unsigned char* categories; /* by column: not 0 if its numbers stand for levels */
  size_t label_columns;            /* if above 1, `labels` has that many values per row, row by row */
} shardboost_rows;

shardboost_status shardboost_table_from_memory(const shardboost_rows* rows, shardboost_table** table);

/* Compressed rows (CSR), none of whose arrays is copied. Row i has entries starts[i] to starts[i + 1]. */
typedef struct {
  size_t struct_size;     /* sizeof(shardboost_entries), since later versions may add members at the end */
  size_t count;           /* of entries */
  const int64_t* starts;  /* one per row, and the end */
  const int32_t* columns; /* by entry, from 0. A row's may be in any order, and repeated ones are added up. */
  int absent_is_missing;  /* if 0, a cell without an entry is 0 */
} shardboost_entries;

/* As shardboost_table_from_memory(), but `rows->features` has a value for each entry, and no strides. */
shardboost_status shardboost_table_from_sparse(const shardboost_rows* rows, const shardboost_entries* entries,
                                               shardboost_table** table);

/* A file or folder that the command line can read. It is read when it is used, since the objective or the
 * model decides how. The settings are the command's options for a file's columns, such as label and ignore,
 * and for how it is written, such as header and separator. Each missing adds a marker, and each add_label a
 * further label. */
shardboost_status shardboost_table_from_file(const char* path, const shardboost_setting* settings,
                                             shardboost_table** table);

/* Training. Settings are any parameters under any spelling, and the command's options with underscores:
 * device, threads, memory, shards, timeout, folds, fold_kind, time_column, gap and so on. */

typedef struct {
  double score; /* the first metric at the best round, as the mean over the folds; NaN if there is none */
  double deviation;
  int best_round;
  int rounds;
  double reserved[5]; /* zeros, whose place later versions may give to new members */
} shardboost_result;

/* `valid` and `result` may be NULL. */
shardboost_status shardboost_train(const shardboost_table* table, const shardboost_table* valid,
                                   const shardboost_setting* settings, shardboost_model** model,
                                   shardboost_result* result);

/* With 5 folds, unless the settings say otherwise. */
shardboost_status shardboost_cv(const shardboost_table* table, const shardboost_setting* settings,
                                shardboost_result* result);

/* Pools keep a table binned for many trials. */

enum { SHARDBOOST_TRAIN = 0, SHARDBOOST_HELD_OUT = 1, SHARDBOOST_UNUSED = 2 };

typedef struct {
  const unsigned char* roles; /* [fold][row] */
  size_t folds;
  size_t rows;
} shardboost_folds;

/* Every trial starts from these settings, whose objective says whether labels are classes. If `folds` is
 * NULL they are made as for shardboost_cv(). The table may be freed before the pool. */
shardboost_status shardboost_pool_open(const shardboost_table* table, const shardboost_setting* settings,
                                       const shardboost_folds* folds, shardboost_pool** pool);
size_t shardboost_pool_folds(const shardboost_pool* pool);

/* A trial after one of its rounds. Later versions may add members at the end. */
typedef struct {
  size_t trial; /* its place in the call's list */
  int round;    /* from 1 */
  double score; /* the first metric's mean over the folds */
} shardboost_round;

/* Called on the calling thread after each round. It ends that trial by returning anything but 0. */
typedef int (*shardboost_callback)(void* context, const shardboost_round* round);

/* Runs `count` trials side by side, each with its list of parameters. `callback` may be NULL, and so may
 * `models`, which otherwise gets count * folds of them, trial by trial. */
shardboost_status shardboost_pool_evaluate(shardboost_pool* pool, const shardboost_setting* const* trials,
                                           size_t count, shardboost_callback callback, void* context,
                                           shardboost_result* results, shardboost_model** models);

/* Models. */

typedef enum {
  SHARDBOOST_VALUE = 0, /* for binary, the probability of the last class; for multiclass, a column each */
  SHARDBOOST_MARGIN = 1,
  SHARDBOOST_CLASS = 2,            /* an index for shardboost_model_class() */
  SHARDBOOST_LEAF = 3,             /* a column per tree */
  SHARDBOOST_SHAP = 4,             /* for each output, a column per feature and then the bias */
  SHARDBOOST_SHAP_INTERACTIONS = 5 /* for each output, a square of those columns */
} shardboost_output;

typedef struct {
  double* values; /* row-major */
  size_t rows;
  size_t columns;
} shardboost_predictions;

/* The settings are device and threads. */
shardboost_status shardboost_predict(const shardboost_model* model, const shardboost_table* table,
                                     shardboost_output output, const shardboost_setting* settings,
                                     shardboost_predictions* predictions);

/* The label of a class, or NULL beyond the last. It lasts as long as the model. */
const char* shardboost_model_class(const shardboost_model* model, size_t index);

/* Likewise the name of a feature. */
const char* shardboost_model_feature(const shardboost_model* model, size_t index);
/* The value of a parameter under any spelling, or NULL if there is no such. It lasts until this thread asks
 * again. */
const char* shardboost_model_param(const shardboost_model* model, const char* name);

shardboost_status shardboost_model_save(const shardboost_model* model, const char* path);
shardboost_status shardboost_model_load(const char* path, shardboost_model** model);

/* Searches, as the commands sweep and select. They take the commands' options as settings too. With the
 * setting out they write the command's folder, and the same call or the command resumes it. With time_limit
 * they may return before they have finished. Each output may be NULL. */

typedef struct {
  double score; /* of the best trial or size; NaN if there is none yet */
  double deviation;
  int best_round;
  int finished;       /* 0 if work is left */
  size_t tried;       /* trials or sizes, those of earlier runs included */
  size_t best;        /* the best trial's number, or how many features are chosen */
  double reserved[4]; /* zeros, whose place later versions may give to new members */
} shardboost_search_result;

/* Each value of `space` is text as under [space] in a config file, such as "[15, 63]" or
 * "{ low = 0.01, high = 1, log = true }". `valid` takes the place of folds, unless it is NULL. The model is
 * the best trial so far, refitted on all rows; it is NULL if no trial is complete. */
shardboost_status shardboost_sweep(const shardboost_table* table, const shardboost_table* valid,
                                   const shardboost_setting* space, const shardboost_setting* settings,
                                   shardboost_model** model, shardboost_search_result* result);

/* The ranking has a row for each of the model's features: 1 if it is chosen, 2 if it was dropped just before,
 * and so on. While work is left it has none, and the model is NULL. */
shardboost_status shardboost_select(const shardboost_table* table, const shardboost_setting* settings,
                                    shardboost_predictions* ranking, shardboost_model** model,
                                    shardboost_search_result* result);

/* Each takes NULL too. */
void shardboost_table_free(shardboost_table* table);
void shardboost_model_free(shardboost_model* model);
void shardboost_pool_free(shardboost_pool* pool);
void shardboost_predictions_free(shardboost_predictions* predictions);

/* Closes the devices that are kept open between calls. Under mpirun every rank must call it last. */
shardboost_status shardboost_release(void);

#ifdef __cplusplus
}
#endif

#endif
