# Finding system libraries, with a message that names the package to install.

function(weightmap_require variable what package)
  if(NOT ${variable})
    message(FATAL_ERROR "weightmap needs ${what}. On Debian or Ubuntu: sudo apt-get install ${package}")
  endif()
endfunction()

# Defines the target weightmap_dep_<name> for a library of which only headers are used.
function(weightmap_find_headers name header package)
  if(TARGET weightmap_dep_${name})
    return()
  endif()
  find_path(WEIGHTMAP_${name}_INCLUDE_DIR ${header})
  weightmap_require(WEIGHTMAP_${name}_INCLUDE_DIR "<${header}>" ${package})
  add_library(weightmap_dep_${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(weightmap_dep_${name} INTERFACE "${WEIGHTMAP_${name}_INCLUDE_DIR}")
endfunction()

# Prefers the static library from the folder that has either: each shared one adds to a program's start-up time.
function(weightmap_find_static_or_shared variable name package)
  find_library(${variable} NAMES lib${name}.a ${name} NAMES_PER_DIR)
  weightmap_require(${variable} "the library ${name}" ${package})
endfunction()
