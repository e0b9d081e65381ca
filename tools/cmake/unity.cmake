# Most of a file's compile time goes into the standard headers, so the files of a folder can compile as one. Their
# private names must therefore differ.
option(WEIGHTMAP_UNITY_BUILD "Compile each folder as one file: sooner from scratch, slower after an edit" ON)

# Call it where the target is defined, once it has its sources.
function(weightmap_unity_build target)
  if(NOT WEIGHTMAP_UNITY_BUILD)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY "${PROJECT_SOURCE_DIR}")
    string(MAKE_C_IDENTIFIER "${folder}" group)
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
