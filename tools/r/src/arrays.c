#include <limits.h>
#include <string.h>

#include "glue.h"

enum { MOST_AXES = 64 };

/* Goes through an array row by row, and tells where R has each element. */
typedef struct {
  size_t rank;
  const int64_t* shape;
  R_xlen_t strides[MOST_AXES];
  int64_t index[MOST_AXES];
  R_xlen_t position;
} Walk;

static R_xlen_t start_walk(Walk* walk, size_t rank, const int64_t* shape) {
  if (rank > MOST_AXES) Rf_errorcall(R_NilValue, "an array may have at most %d dimensions", MOST_AXES);
  R_xlen_t count = 1;
  walk->rank = rank;
  walk->shape = shape;
  walk->position = 0;
  for (size_t axis = 0; axis < rank; count *= shape[axis++]) {
    walk->strides[axis] = count;
    walk->index[axis] = 0;
  }
  return count;
}

static R_xlen_t next_position(Walk* walk) {
  const R_xlen_t current = walk->position;
  for (size_t axis = walk->rank; axis-- > 0;) {
    walk->position += walk->strides[axis];
    if (++walk->index[axis] < walk->shape[axis]) break;
    walk->position -= walk->strides[axis] * walk->shape[axis];
    walk->index[axis] = 0;
  }
  return current;
}

weightmap_array to_rows(SEXP x, SEXP lengths, const char* name) {
  const size_t rank = (size_t)Rf_xlength(lengths);
  int64_t* shape = (int64_t*)R_alloc(rank + 1, sizeof(int64_t));
  for (size_t axis = 0; axis < rank; ++axis) shape[axis] = (int64_t)REAL(lengths)[axis];
  Walk walk;
  const R_xlen_t count = start_walk(&walk, rank, shape);
  if (count != Rf_xlength(x)) Rf_errorcall(R_NilValue, "the dimensions of input '%s' do not fit its length", name);
  weightmap_array array = {NULL, WEIGHTMAP_STRING, rank, shape, NULL, (size_t)count * sizeof(weightmap_string)};
  if (TYPEOF(x) == STRSXP) {
    weightmap_string* texts = (weightmap_string*)R_alloc((size_t)count + 1, sizeof(weightmap_string));
    for (R_xlen_t i = 0; i < count; ++i) {
      SEXP text = STRING_ELT(x, next_position(&walk));
      texts[i].data = Rf_getCharCE(text) == CE_LATIN1 ? Rf_translateCharUTF8(text) : CHAR(text);
      texts[i].size = strlen(texts[i].data);
    }
    array.data = texts;
    return array;
  }
  /* bit64 keeps its integers in the bits of doubles. */
  const double* source = REAL(x);
  double* numbers = (double*)R_alloc((size_t)count + 1, sizeof(double));
  for (R_xlen_t i = 0; i < count; ++i) memcpy(numbers + i, source + next_position(&walk), sizeof(double));
  array.dtype = Rf_inherits(x, "integer64") ? WEIGHTMAP_INT64 : WEIGHTMAP_FLOAT64;
  array.data = numbers;
  array.size = (size_t)count * sizeof(double);
  return array;
}

static double exact_double(int64_t number, const char* name) {
  const int64_t most = INT64_C(1) << 53;
  if (number > most || number < -most) {
    Rf_errorcall(R_NilValue, "'%s' holds an integer past 2^53, which R's numbers would round", name);
  }
  return (double)number;
}

static double number_at(const weightmap_array* array, R_xlen_t i) {
  switch (array->dtype) {
    case WEIGHTMAP_FLOAT32:
      return ((const float*)array->data)[i];
    case WEIGHTMAP_FLOAT64:
      return ((const double*)array->data)[i];
    case WEIGHTMAP_INT8:
      return ((const int8_t*)array->data)[i];
    case WEIGHTMAP_INT16:
      return ((const int16_t*)array->data)[i];
    case WEIGHTMAP_INT32:
      return ((const int32_t*)array->data)[i];
    case WEIGHTMAP_INT64:
      return exact_double(((const int64_t*)array->data)[i], array->name);
    case WEIGHTMAP_BOOL:
    case WEIGHTMAP_UINT8:
      return ((const uint8_t*)array->data)[i];
    case WEIGHTMAP_UINT16:
      return ((const uint16_t*)array->data)[i];
    case WEIGHTMAP_UINT32:
      return ((const uint32_t*)array->data)[i];
    case WEIGHTMAP_UINT64: {
      const uint64_t number = ((const uint64_t*)array->data)[i];
      return exact_double(number > INT64_MAX ? INT64_MAX : (int64_t)number, array->name);
    }
    default:
      Rf_errorcall(R_NilValue, "'%s' is of %s, which R cannot hold", array->name, weightmap_dtype_name(array->dtype));
  }
}

static SEXP string_at(const weightmap_array* array, R_xlen_t i) {
  const weightmap_string text = ((const weightmap_string*)array->data)[i];
  if (text.size > INT_MAX) Rf_errorcall(R_NilValue, "'%s' holds a string that is too long for R", array->name);
  return text.size == 0 ? R_BlankString : Rf_mkCharLenCE(text.data, (int)text.size, CE_UTF8);
}

SEXP from_rows(const weightmap_array* array) {
  Walk walk;
  const R_xlen_t count = start_walk(&walk, array->rank, array->shape);
  const SEXPTYPE type = array->dtype == WEIGHTMAP_STRING ? STRSXP : array->dtype == WEIGHTMAP_BOOL ? LGLSXP : REALSXP;
  SEXP result = PROTECT(Rf_allocVector(type, count));
  double* numbers = type == REALSXP ? REAL(result) : NULL;
  for (R_xlen_t i = 0; i < count; ++i) {
    const R_xlen_t position = next_position(&walk);
    if (type == REALSXP) numbers[position] = number_at(array, i);
    if (type == LGLSXP) LOGICAL(result)[position] = number_at(array, i) != 0;
    if (type == STRSXP) SET_STRING_ELT(result, position, string_at(array, i));
  }
  SEXP dimensions = PROTECT(Rf_allocVector(REALSXP, (R_xlen_t)array->rank));
  for (size_t axis = 0; axis < array->rank; ++axis) REAL(dimensions)[axis] = (double)array->shape[axis];
  if (array->rank > 0) Rf_setAttrib(result, R_DimSymbol, dimensions);
  UNPROTECT(2);
  return result;
}
