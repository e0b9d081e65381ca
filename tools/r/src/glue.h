/* Between R and weightmap's C interface. R may leave any function by a jump, so whatever must be freed belongs to an
 * external pointer or to R_alloc. */
#ifndef WEIGHTMAP_R_GLUE_H
#define WEIGHTMAP_R_GLUE_H

#define R_NO_REMAP
#include <Rinternals.h>
#include <weightmap/c.h>

/* Frees the error, if there is one, and raises it in R. */
void check(weightmap_error* error);

/* An external pointer to nothing yet. `free_it` must take one that still is. */
SEXP new_handle(R_CFinalizer_t free_it);
/* Raises an error if it points to nothing, as after readRDS. */
void* address_of(SEXP handle);

/* R keeps an array column by column, and the runtime row by row. */
weightmap_array to_rows(SEXP x, SEXP lengths, const char* name);
SEXP from_rows(const weightmap_array* array);

SEXP open_model(SEXP path, SEXP paging);
SEXP is_open(SEXP handle);
SEXP model_ports(SEXP handle);
SEXP model_tensors(SEXP handle);
SEXP model_metadata(SEXP handle, SEXP key);
SEXP read_tensor(SEXP handle, SEXP name);
SEXP new_predictor(SEXP model, SEXP settings);
SEXP run_predictor(SEXP handle, SEXP inputs, SEXP shapes, SEXP afresh);
SEXP run_on_array(SEXP handle, SEXP x);
SEXP reset_predictor(SEXP handle);

#endif
