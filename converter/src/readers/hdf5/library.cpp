#include "converter/src/readers/hdf5/library.h"

namespace weightmap::converter::hdf5 {
namespace {

std::recursive_mutex& library_mutex() {
  static std::recursive_mutex mutex;
  return mutex;
}

}  // namespace

LibraryLock::LibraryLock() : turn_(library_mutex()) {
  H5Eget_auto2(H5E_DEFAULT, &error_printer_, &error_printer_data_);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  H5PLget_loading_state(&plugin_types_);
  H5PLset_loading_state(0);
}

LibraryLock::~LibraryLock() {
  H5PLset_loading_state(plugin_types_);
  H5Eset_auto2(H5E_DEFAULT, error_printer_, error_printer_data_);
}

Handle::~Handle() {
  if (id_ >= 0) H5Idec_ref(id_);
}

std::string last_error() {
  std::string cause;
  const auto keep_first = [](unsigned position, const H5E_error2_t* error, void* text) -> herr_t {
    if (position == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, &cause);
  return cause.empty() ? "no reason given" : cause;
}

}  // namespace weightmap::converter::hdf5
