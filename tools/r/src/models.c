#include <inttypes.h>
#include <stdio.h>

#include "glue.h"

static void free_model(SEXP handle) {
  weightmap_model_free(R_ExternalPtrAddr(handle));
  R_ClearExternalPtr(handle);
}

/* Gives the handle and the content's hash. */
SEXP open_model(SEXP path, SEXP paging) {
  const char* file = Rf_translateChar(STRING_ELT(path, 0));
  const int mode = Rf_asInteger(paging);
  SEXP result = PROTECT(Rf_allocVector(VECSXP, 2));
  SEXP handle = SET_VECTOR_ELT(result, 0, new_handle(free_model));
  weightmap_options* options = NULL;
  weightmap_model* model = NULL;
  weightmap_error* error = weightmap_options_new(&options);
  if (error == NULL) error = weightmap_options_set(options, WEIGHTMAP_PAGING, (uint64_t)mode);
  if (error == NULL) error = weightmap_model_open(file, options, &model);
  weightmap_options_free(options);
  check(error);
  R_SetExternalPtrAddr(handle, model);
  char hash[17];
  snprintf(hash, sizeof hash, "%016" PRIx64, weightmap_model_content_hash(model));
  SET_VECTOR_ELT(result, 1, Rf_mkString(hash));
  UNPROTECT(1);
  return result;
}

/* Parallel vectors: the shapes are a list, with NA where any length will do. */
static SEXP new_listing(size_t count) {
  const char* fields[] = {"name", "alias", "dtype", "shape", ""};
  SEXP listing = PROTECT(Rf_mkNamed(VECSXP, fields));
  for (int i = 0; i < 4; ++i) SET_VECTOR_ELT(listing, i, Rf_allocVector(i < 3 ? STRSXP : VECSXP, (R_xlen_t)count));
  UNPROTECT(1);
  return listing;
}

static void set_entry(SEXP listing, size_t position, const weightmap_port* port) {
  const char* texts[] = {port->name, port->alias, weightmap_dtype_name(port->dtype)};
  for (int i = 0; i < 3; ++i)
    SET_STRING_ELT(VECTOR_ELT(listing, i), (R_xlen_t)position, Rf_mkCharCE(texts[i], CE_UTF8));
  SEXP shape =
      SET_VECTOR_ELT(VECTOR_ELT(listing, 3), (R_xlen_t)position, Rf_allocVector(REALSXP, (R_xlen_t)port->rank));
  for (size_t axis = 0; axis < port->rank; ++axis) {
    REAL(shape)[axis] = port->shape[axis] < 0 ? NA_REAL : (double)port->shape[axis];
  }
}

SEXP model_ports(SEXP handle) {
  const char* sides[] = {"inputs", "outputs", ""};
  SEXP result = PROTECT(Rf_mkNamed(VECSXP, sides));
  for (int side = 0; side < 2; ++side) {
    const weightmap_port* ports = NULL;
    size_t count = 0;
    check((side == 0 ? weightmap_model_inputs : weightmap_model_outputs)(address_of(handle), &ports, &count));
    SEXP listing = SET_VECTOR_ELT(result, side, new_listing(count));
    for (size_t i = 0; i < count; ++i) set_entry(listing, i, ports + i);
  }
  UNPROTECT(1);
  return result;
}

SEXP model_tensors(SEXP handle) {
  const size_t count = weightmap_model_tensor_count(address_of(handle));
  SEXP listing = PROTECT(new_listing(count));
  for (size_t i = 0; i < count; ++i) {
    weightmap_array tensor;
    check(weightmap_model_tensor(address_of(handle), i, &tensor));
    const weightmap_port entry = {tensor.name, "", tensor.dtype, tensor.rank, tensor.shape};
    set_entry(listing, i, &entry);
  }
  UNPROTECT(1);
  return listing;
}

/* NULL if there is none. */
SEXP model_metadata(SEXP handle, SEXP key) {
  weightmap_string value;
  weightmap_error* error = weightmap_model_metadata(address_of(handle), CHAR(STRING_ELT(key, 0)), &value);
  if (error == NULL) return Rf_ScalarString(Rf_mkCharLenCE(value.data, (int)value.size, CE_UTF8));
  weightmap_error_free(error);
  return R_NilValue;
}

SEXP read_tensor(SEXP handle, SEXP name) {
  weightmap_array tensor;
  check(weightmap_model_find_tensor(address_of(handle), CHAR(STRING_ELT(name, 0)), &tensor));
  if (tensor.dtype == WEIGHTMAP_FLOAT16 || tensor.dtype == WEIGHTMAP_BFLOAT16 || tensor.dtype == WEIGHTMAP_QINT8) {
    size_t count = 1;
    for (size_t axis = 0; axis < tensor.rank; ++axis) count *= (size_t)tensor.shape[axis];
    float* floats = (float*)R_alloc(count + 1, sizeof(float));
    check(weightmap_model_read_floats(address_of(handle), tensor.name, floats, count));
    tensor.dtype = WEIGHTMAP_FLOAT32;
    tensor.data = floats;
  }
  return from_rows(&tensor);
}
