#include <R_ext/Rdynload.h>
#include <string.h>

#include "glue.h"

void check(weightmap_error* error) {
  if (error == NULL) return;
  char message[4096] = {0};
  strncpy(message, weightmap_error_message(error), sizeof message - 1);
  weightmap_error_free(error);
  Rf_errorcall(R_NilValue, "%s", message);
}

SEXP new_handle(R_CFinalizer_t free_it) {
  SEXP handle = PROTECT(R_MakeExternalPtr(NULL, R_NilValue, R_NilValue));
  R_RegisterCFinalizer(handle, free_it);
  UNPROTECT(1);
  return handle;
}

SEXP is_open(SEXP handle) { return Rf_ScalarLogical(TYPEOF(handle) == EXTPTRSXP && R_ExternalPtrAddr(handle) != NULL); }

void* address_of(SEXP handle) {
  if (TYPEOF(handle) != EXTPTRSXP || R_ExternalPtrAddr(handle) == NULL) {
    Rf_errorcall(R_NilValue, "a stream does not survive saveRDS or the way to another process; make a new one there");
  }
  return R_ExternalPtrAddr(handle);
}

#define ROUTINE(name, arguments) \
  { #name, (DL_FUNC)(void (*)(void))(name), (arguments) }

void R_init_weightmap(DllInfo* library) {
  static const R_CallMethodDef routines[] = {ROUTINE(open_model, 2),
                                             ROUTINE(is_open, 1),
                                             ROUTINE(model_ports, 1),
                                             ROUTINE(model_tensors, 1),
                                             ROUTINE(model_metadata, 2),
                                             ROUTINE(read_tensor, 2),
                                             ROUTINE(new_predictor, 2),
                                             ROUTINE(run_predictor, 4),
                                             ROUTINE(run_on_array, 2),
                                             ROUTINE(reset_predictor, 1),
                                             {NULL, NULL, 0}};
  R_registerRoutines(library, NULL, routines, NULL, NULL);
  R_useDynamicSymbols(library, FALSE);
}
