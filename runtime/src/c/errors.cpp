// Errors, and the names of things.
#include <new>

#include "runtime/src/c/handles.h"

namespace weightmap::c {
namespace {

static_assert(WEIGHTMAP_NOT_FOUND == static_cast<int>(ErrorCode::not_found) + 1 &&
              WEIGHTMAP_DEADLINE_EXCEEDED == static_cast<int>(ErrorCode::deadline_exceeded) + 1);
static_assert(WEIGHTMAP_BOOL == static_cast<int>(DType::boolean) && WEIGHTMAP_QINT8 == static_cast<int>(DType::qint8));

// It must be there when nothing can be allocated. Its message is short enough to need no memory of its own.
weightmap_error* out_of_memory() noexcept {
  static weightmap_error error{WEIGHTMAP_LIMIT_EXCEEDED, "out of memory"};
  return &error;
}

weightmap_error* new_error(std::int32_t code, const char* message) noexcept {
  try {
    return new weightmap_error{code, message};
  } catch (const std::bad_alloc&) {
    return out_of_memory();
  }
}

}  // namespace

weightmap_error* current_error() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return new_error(static_cast<std::int32_t>(error.code()) + 1, error.what());
  } catch (const std::bad_alloc&) {
    return out_of_memory();
  } catch (const std::length_error&) {
    return out_of_memory();
  } catch (const std::exception& error) {
    return new_error(WEIGHTMAP_IO, error.what());
  } catch (...) {
    return new_error(WEIGHTMAP_CANCELLED, "a function of the caller's threw an exception");
  }
}

void check_position(std::size_t position, std::size_t count, std::string_view what) {
  if (position >= count) fail(ErrorCode::not_found, "there is no ", what, " at position ", position, ", of ", count);
}

}  // namespace weightmap::c

// Both views are of literals.
const char* weightmap_version() { return weightmap::version().data(); }

const char* weightmap_dtype_name(int32_t dtype) {
  return dtype < 0 || dtype > UINT8_MAX ? "unknown" : dtype_name(static_cast<weightmap::DType>(dtype)).data();
}

int32_t weightmap_error_code(const weightmap_error* error) { return error != nullptr ? error->code : 0; }

const char* weightmap_error_message(const weightmap_error* error) {
  return error != nullptr ? error->message.c_str() : "";
}

void weightmap_error_free(weightmap_error* error) {
  if (error != weightmap::c::out_of_memory()) delete error;
}
