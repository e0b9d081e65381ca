# The libraries that the converter links. The build and the installed package both look for them with these macros,
# so the package names no path of the machine that built it. `weightmap_missing_libraries` says what was not found.
set(weightmap_missing_libraries "")

macro(weightmap_note_if_missing variable what package)
  if(NOT ${variable})
    string(APPEND weightmap_missing_libraries
           "weightmap needs ${what}. On Debian or Ubuntu: sudo apt-get install ${package}\n")
  endif()
endmacro()

macro(weightmap_find_exchange_libraries)
  pkg_check_modules(weightmap_zlib QUIET IMPORTED_TARGET zlib>=1.2.11)
  weightmap_note_if_missing(weightmap_zlib_FOUND "zlib 1.2.11 or later" zlib1g-dev)
  pkg_check_modules(weightmap_deflate QUIET IMPORTED_TARGET libdeflate>=1.10)
  weightmap_note_if_missing(weightmap_deflate_FOUND "libdeflate 1.10 or later" libdeflate-dev)
endmacro()

macro(weightmap_find_converter_libraries)
  pkg_check_modules(weightmap_isal QUIET IMPORTED_TARGET libisal>=2.30)
  weightmap_note_if_missing(weightmap_isal_FOUND "ISA-L 2.30 or later" libisal-dev)
  find_package(Snappy 1.1 CONFIG QUIET)
  weightmap_note_if_missing(Snappy_FOUND "Snappy 1.1 or later" libsnappy-dev)
  find_package(HDF5 1.10.5 QUIET COMPONENTS C)
  weightmap_note_if_missing(HDF5_FOUND "HDF5 1.10.5 or later" libhdf5-dev)
endmacro()
