# The dump needs the names of fields, which would slow every compilation if the real header had them.
foreach(name dtype graph)
  set(source "${PROJECT_SOURCE_DIR}/schema/${name}.fbs")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${source}")
  file(READ "${source}" text)
  string(REPLACE "namespace weightmap.schema;" "namespace weightmap.reflected;" text "${text}")
  file(CONFIGURE OUTPUT "generated/${name}.fbs" CONTENT "${text}" @ONLY)
endforeach()
set(folder "${CMAKE_CURRENT_BINARY_DIR}/generated")
add_custom_command(
  OUTPUT "${folder}/graph_reflected.h"
  COMMAND "${WEIGHTMAP_FLATC}" --cpp --scoped-enums --reflect-names --gen-all --filename-suffix _reflected -o "${folder}"
          "${folder}/graph.fbs"
  DEPENDS "${folder}/dtype.fbs" "${folder}/graph.fbs"
  VERBATIM)

weightmap_add_tests(graph_tests weightmap::converter)
target_sources(graph_tests PRIVATE "${folder}/graph_reflected.h")
target_include_directories(graph_tests SYSTEM PRIVATE "${folder}")
