/* weightmap for C99, and for every language that calls C. Link libweightmap: weightmap::c in CMake, weightmap-c in
 * pkg-config.
 *
 * Errors. A function that can fail returns NULL for success, or an error for the caller to free. It sets its result
 * only on success, and no exception leaves it.
 *
 * Lifetimes. Each handle owns what it needs, so handles may be freed in any order. The _free functions take NULL. A
 * pointer that is read from a handle is valid until that handle is freed. Arguments are read only during the call.
 *
 * Threads. A model, a pool, outputs and options may be used by several threads at once, but for the setters. A
 * predictor belongs to one thread at a time.
 *
 * Later releases may add functions and constants, and change no struct. */
#ifndef WEIGHTMAP_C_H
#define WEIGHTMAP_C_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct weightmap_error weightmap_error;
typedef struct weightmap_options weightmap_options;
typedef struct weightmap_model weightmap_model;
typedef struct weightmap_predictor weightmap_predictor;
typedef struct weightmap_outputs weightmap_outputs;
typedef struct weightmap_state weightmap_state;
typedef struct weightmap_pool weightmap_pool;

/** The library's release, such as "1.1.0". */
const char* weightmap_version(void);

/* Errors */

enum {
  WEIGHTMAP_NOT_FOUND = 1, /**< No such file, tensor, output or model. */
  WEIGHTMAP_PERMISSION_DENIED = 2,
  WEIGHTMAP_IO = 3,
  WEIGHTMAP_DAMAGED = 4,
  WEIGHTMAP_UNSUPPORTED = 5, /**< Also: the container has no graph. */
  WEIGHTMAP_INVALID_ARGUMENT = 6,
  WEIGHTMAP_LIMIT_EXCEEDED = 7, /**< Also: out of memory. */
  WEIGHTMAP_CANCELLED = 8,
  WEIGHTMAP_DEADLINE_EXCEEDED = 9
};

/** 0 for NULL. */
int32_t weightmap_error_code(const weightmap_error* error);
/** In UTF-8. It names the file, the cause and the remedy. */
const char* weightmap_error_message(const weightmap_error* error);
void weightmap_error_free(weightmap_error* error);

/* Arrays */

enum {
  WEIGHTMAP_FLOAT32 = 0,
  WEIGHTMAP_FLOAT64 = 1,
  WEIGHTMAP_FLOAT16 = 2,
  WEIGHTMAP_BFLOAT16 = 3,
  WEIGHTMAP_INT8 = 4,
  WEIGHTMAP_INT16 = 5,
  WEIGHTMAP_INT32 = 6,
  WEIGHTMAP_INT64 = 7,
  WEIGHTMAP_UINT8 = 8,
  WEIGHTMAP_UINT16 = 9,
  WEIGHTMAP_UINT32 = 10,
  WEIGHTMAP_UINT64 = 11,
  WEIGHTMAP_BOOL = 12, /**< One byte. */
  WEIGHTMAP_COMPLEX64 = 13,
  WEIGHTMAP_COMPLEX128 = 14,
  WEIGHTMAP_STRING = 15, /**< Inputs and outputs only. The elements are weightmap_string. */
  WEIGHTMAP_QINT8 = 16   /**< Tensors only: floats in 8 bits, which weightmap_model_read_floats gives. */
};

/** NumPy's name, such as "float32". */
const char* weightmap_dtype_name(int32_t dtype);

/** Any bytes, without a NUL at the end. */
typedef struct weightmap_string {
  const char* data;
  size_t size;
} weightmap_string;

/** A row-major array in someone else's memory: a tensor, an input or an output. */
typedef struct weightmap_array {
  const char* name; /**< For an input, NULL means the one at this position. */
  int32_t dtype;
  size_t rank;
  const int64_t* shape;
  const void* data; /**< Aligned for the dtype. */
  size_t size;      /**< In bytes. */
} weightmap_array;

/** What a model takes or gives. */
typedef struct weightmap_port {
  const char* name;
  const char* alias; /**< Its name in a SavedModel's signature, or "". */
  int32_t dtype;
  size_t rank;
  const int64_t* shape; /**< -1 where any length will do. */
} weightmap_port;

/* Options. Every function that takes them also takes NULL, copies them, and reads those that concern it. */

enum {
  WEIGHTMAP_PAGING = 0,            /**< One of the five below. By default lazy, and in a pool background. */
  WEIGHTMAP_THREADS = 1,           /**< The most that a run uses. 0, the default, means one for each CPU. */
  WEIGHTMAP_BATCH_SIZE = 2,        /**< Examples computed at a time. 0, the default, chooses by their size. */
  WEIGHTMAP_MAX_SCRATCH_BYTES = 3, /**< A run that needs more is refused. By default 8 GiB. */
  WEIGHTMAP_STREAMING = 4,         /**< 1 takes a sequence in chunks along axis 1. */
  WEIGHTMAP_TIMEOUT_MS = 5,        /**< For each run. 0, the default, means none. */
  WEIGHTMAP_BUDGET_BYTES = 6,      /**< A pool's. By default it has none. */
  WEIGHTMAP_VERIFY_FIRST_USE = 7   /**< 1 has a pool check each file's weights before it first serves. */
};
enum { WEIGHTMAP_LAZY = 0, WEIGHTMAP_BACKGROUND = 1, WEIGHTMAP_PREFAULT = 2, WEIGHTMAP_LOCK = 3, WEIGHTMAP_READ = 4 };

weightmap_error* weightmap_options_new(weightmap_options** result);
weightmap_error* weightmap_options_set(weightmap_options* options, int32_t option, uint64_t value);
/** It is asked every few milliseconds of a run, on the run's thread, and ends the run with WEIGHTMAP_CANCELLED unless
 * it returns 0. It must return, and not jump. NULL removes it. */
weightmap_error* weightmap_options_set_stop(weightmap_options* options, int (*should_stop)(void* context),
                                            void* context);
void weightmap_options_free(weightmap_options* options);

/* Models */

/** Maps a container. Replace an open file by renaming another over it: writing into it changes the weights. */
weightmap_error* weightmap_model_open(const char* path, const weightmap_options* options, weightmap_model** result);
/** Takes a copy of a container that is in memory. */
weightmap_error* weightmap_model_from_bytes(const void* data, size_t size, weightmap_model** result);
void weightmap_model_free(weightmap_model* model);

/** Identifies the content. 0 for NULL, as with every function that returns a number. */
uint64_t weightmap_model_content_hash(const weightmap_model* model);
/** What the converter recorded under a key such as "source_kind". */
weightmap_error* weightmap_model_metadata(const weightmap_model* model, const char* key, weightmap_string* result);
/** Reads every byte, and holds it to its checksum. */
weightmap_error* weightmap_model_verify(const weightmap_model* model);
/** Returns when all of the model is in memory. */
weightmap_error* weightmap_model_prefetch(const weightmap_model* model);

/** Tensors come in the source's order. Their data lies in the mapping and is read-only. */
size_t weightmap_model_tensor_count(const weightmap_model* model);
weightmap_error* weightmap_model_tensor(const weightmap_model* model, size_t position, weightmap_array* result);
weightmap_error* weightmap_model_find_tensor(const weightmap_model* model, const char* name, weightmap_array* result);
/** Copies the first `count` elements of a tensor of any float type. */
weightmap_error* weightmap_model_read_floats(const weightmap_model* model, const char* name, float* target,
                                             size_t count);

/** Each gives an array and its length. They fail with the reason if the model cannot predict. */
weightmap_error* weightmap_model_inputs(const weightmap_model* model, const weightmap_port** result, size_t* count);
weightmap_error* weightmap_model_outputs(const weightmap_model* model, const weightmap_port** result, size_t* count);

/* Predicting. Give an array for each input, with all its axes: all by name, or all in order. Any real dtype is
 * converted. */

weightmap_error* weightmap_predictor_new(const weightmap_model* model, const weightmap_options* options,
                                         weightmap_predictor** result);
/** Goes on from the state that the last run left. A failed run leaves that as it was. */
weightmap_error* weightmap_predictor_run(weightmap_predictor* predictor, const weightmap_array* inputs, size_t count,
                                         weightmap_outputs** result);
/** Forgets the state. */
void weightmap_predictor_reset(weightmap_predictor* predictor);
void weightmap_predictor_free(weightmap_predictor* predictor);

size_t weightmap_outputs_count(const weightmap_outputs* outputs);
weightmap_error* weightmap_outputs_get(const weightmap_outputs* outputs, size_t position, weightmap_array* result);
weightmap_error* weightmap_outputs_find(const weightmap_outputs* outputs, const char* name, weightmap_array* result);
void weightmap_outputs_free(weightmap_outputs* outputs);

/* Streams. A state is what a predictor carries between runs, held outside it, for one thread at a time. */

/** The start of a stream. */
weightmap_error* weightmap_state_new(weightmap_state** result);
/** Moves the state out, which resets the predictor. */
weightmap_error* weightmap_predictor_take_state(weightmap_predictor* predictor, weightmap_state** result);
/** Copies a state in. It must come from the same model, with the same WEIGHTMAP_STREAMING. */
weightmap_error* weightmap_predictor_put_state(weightmap_predictor* predictor, const weightmap_state* state);
/** For another process that runs the same release. The bytes are valid until `state` is next used. */
weightmap_error* weightmap_state_to_bytes(weightmap_state* state, weightmap_string* result);
weightmap_error* weightmap_state_from_bytes(const void* data, size_t size, weightmap_state** result);
void weightmap_state_free(weightmap_state* state);

/* A pool serves the containers NAME.wmap of a folder, within a budget of memory. */

enum {
  WEIGHTMAP_POOL_HITS = 0,
  WEIGHTMAP_POOL_MISSES = 1,
  WEIGHTMAP_POOL_EVICTIONS = 2,
  WEIGHTMAP_POOL_REPLACEMENTS = 3,
  WEIGHTMAP_POOL_REJECTED_REPLACEMENTS = 4,
  WEIGHTMAP_POOL_CHARGED_BYTES = 5,
  WEIGHTMAP_POOL_OPEN_MODELS = 6
};

weightmap_error* weightmap_pool_open(const char* folder, const weightmap_options* options, weightmap_pool** result);
/** The model is not evicted until the result, and every predictor of it, is freed. */
weightmap_error* weightmap_pool_acquire(weightmap_pool* pool, const char* name, weightmap_model** result);
/** Runs on a predictor that the pool keeps, with the pool's options. With a `state`, it goes on from that and updates
 * it; with NULL it starts afresh. */
weightmap_error* weightmap_pool_run(weightmap_pool* pool, const char* name, weightmap_state* state,
                                    const weightmap_array* inputs, size_t count, weightmap_outputs** result);
/** Keeps a model from eviction, or no longer. */
weightmap_error* weightmap_pool_pin(weightmap_pool* pool, const char* name);
weightmap_error* weightmap_pool_unpin(weightmap_pool* pool, const char* name);
/** Calls `visit` with each name that the folder holds now, in sorted order. */
weightmap_error* weightmap_pool_names(const weightmap_pool* pool, void (*visit)(const char* name, void* context),
                                      void* context);
weightmap_error* weightmap_pool_statistic(const weightmap_pool* pool, int32_t statistic, uint64_t* result);
void weightmap_pool_free(weightmap_pool* pool);

#ifdef __cplusplus
}
#endif

#endif
