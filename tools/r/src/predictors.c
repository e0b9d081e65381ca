#include <R_ext/Utils.h>
#include <setjmp.h>

#include "glue.h"

/* R answers an interrupt with a jump, which must not pass through the runtime. So the jump is caught, the run is told
 * to stop, and the jump goes on once that has returned. */
typedef struct Watch {
  SEXP handle;
  SEXP continuation;
  jmp_buf caught;
  int interrupted;
  struct Watch* outer; /* R may run a handler or a finalizer meanwhile, and that may predict too. */
} Watch;

static Watch* current_watch = NULL;

static SEXP look_for_interrupt(void* unused) {
  (void)unused;
  R_CheckUserInterrupt();
  return R_NilValue;
}

static void catch_jump(void* watch, Rboolean jumped) {
  if (jumped) longjmp(((Watch*)watch)->caught, 1);
}

static int should_stop(void* unused) {
  (void)unused;
  if (setjmp(current_watch->caught) != 0) return current_watch->interrupted = 1;
  R_UnwindProtect(look_for_interrupt, NULL, catch_jump, current_watch, current_watch->continuation);
  return 0;
}

static void free_predictor(SEXP handle) {
  weightmap_predictor_free(R_ExternalPtrAddr(handle));
  R_ClearExternalPtr(handle);
}

static void free_outputs(SEXP handle) {
  weightmap_outputs_free(R_ExternalPtrAddr(handle));
  R_ClearExternalPtr(handle);
}

/* `settings` has the threads, the batch size, the most scratch memory and whether to stream. NA leaves one as it is. */
SEXP new_predictor(SEXP model, SEXP settings) {
  const int32_t names[] = {WEIGHTMAP_THREADS, WEIGHTMAP_BATCH_SIZE, WEIGHTMAP_MAX_SCRATCH_BYTES, WEIGHTMAP_STREAMING};
  const weightmap_model* opened = address_of(model);
  const double* values = REAL(settings);
  SEXP handle = PROTECT(new_handle(free_predictor));
  weightmap_options* options = NULL;
  weightmap_predictor* predictor = NULL;
  weightmap_error* error = weightmap_options_new(&options);
  for (int i = 0; i < 4 && error == NULL; ++i) {
    if (!ISNAN(values[i])) error = weightmap_options_set(options, names[i], (uint64_t)values[i]);
  }
  if (error == NULL) error = weightmap_options_set_stop(options, should_stop, NULL);
  if (error == NULL) error = weightmap_predictor_new(opened, options, &predictor);
  weightmap_options_free(options);
  check(error);
  R_SetExternalPtrAddr(handle, predictor);
  UNPROTECT(1);
  return handle;
}

static weightmap_predictor* idle_predictor(SEXP handle) {
  for (const Watch* watch = current_watch; watch != NULL; watch = watch->outer) {
    if (watch->handle == handle) Rf_errorcall(R_NilValue, "this model is in the middle of another prediction");
  }
  return address_of(handle);
}

SEXP reset_predictor(SEXP handle) {
  weightmap_predictor_reset(idle_predictor(handle));
  return R_NilValue;
}

static SEXP list_outputs(const weightmap_outputs* outputs) {
  const size_t count = weightmap_outputs_count(outputs);
  SEXP result = PROTECT(Rf_allocVector(VECSXP, (R_xlen_t)count));
  SEXP names = PROTECT(Rf_allocVector(STRSXP, (R_xlen_t)count));
  for (size_t i = 0; i < count; ++i) {
    weightmap_array output;
    check(weightmap_outputs_get(outputs, i, &output));
    SET_VECTOR_ELT(result, (R_xlen_t)i, from_rows(&output));
    SET_STRING_ELT(names, (R_xlen_t)i, Rf_mkCharCE(output.name, CE_UTF8));
  }
  Rf_setAttrib(result, R_NamesSymbol, names);
  UNPROTECT(2);
  return count == 1 ? VECTOR_ELT(result, 0) : result;
}

/* With `may_misfit`, inputs that the model refuses give NULL. */
static SEXP run_arrays(SEXP handle, const weightmap_array* arrays, size_t count, int afresh, int may_misfit) {
  weightmap_predictor* predictor = idle_predictor(handle);
  if (afresh) weightmap_predictor_reset(predictor);
  SEXP owner = PROTECT(new_handle(free_outputs));
  Watch watch = {.handle = handle, .continuation = PROTECT(R_MakeUnwindCont()), .outer = current_watch};
  weightmap_outputs* outputs = NULL;
  current_watch = &watch;
  weightmap_error* error = weightmap_predictor_run(predictor, arrays, count, &outputs);
  current_watch = watch.outer;
  R_SetExternalPtrAddr(owner, outputs);
  const int misfits = may_misfit && weightmap_error_code(error) == WEIGHTMAP_INVALID_ARGUMENT;
  watch.interrupted || misfits ? weightmap_error_free(error) : check(error);
  if (watch.interrupted) R_ContinueUnwind(watch.continuation);
  SEXP result = misfits ? R_NilValue : list_outputs(outputs);
  free_outputs(owner);
  UNPROTECT(2);
  return result;
}

/* `inputs` is a named list of doubles or strings in the model's order, and `shapes` has the lengths of each. */
SEXP run_predictor(SEXP handle, SEXP inputs, SEXP shapes, SEXP afresh) {
  const R_xlen_t count = Rf_xlength(inputs);
  SEXP names = PROTECT(Rf_getAttrib(inputs, R_NamesSymbol));
  weightmap_array* arrays = (weightmap_array*)R_alloc((size_t)count + 1, sizeof(weightmap_array));
  for (R_xlen_t i = 0; i < count; ++i) {
    arrays[i] = to_rows(VECTOR_ELT(inputs, i), VECTOR_ELT(shapes, i), CHAR(STRING_ELT(names, i)));
  }
  UNPROTECT(1);
  return run_arrays(handle, arrays, (size_t)count, Rf_asLogical(afresh), 0);
}

SEXP run_on_array(SEXP handle, SEXP x) {
  if (TYPEOF(x) != REALSXP || Rf_isObject(x) || !Rf_isArray(x)) return R_NilValue;
  SEXP lengths = PROTECT(Rf_coerceVector(Rf_getAttrib(x, R_DimSymbol), REALSXP));
  const weightmap_array array = to_rows(x, lengths, "x");
  UNPROTECT(1);
  return run_arrays(handle, &array, 1, 1, 1);
}
