# protozero installs neither a CMake package nor a pkg-config file.
find_path(Protozero_INCLUDE_DIR protozero/version.hpp)
if(Protozero_INCLUDE_DIR)
  file(STRINGS "${Protozero_INCLUDE_DIR}/protozero/version.hpp" line REGEX "#define PROTOZERO_VERSION_STRING")
  string(REGEX MATCH "[0-9.]+" Protozero_VERSION "${line}")
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(Protozero REQUIRED_VARS Protozero_INCLUDE_DIR VERSION_VAR Protozero_VERSION)
