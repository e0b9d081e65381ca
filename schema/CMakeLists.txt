set(generated_root "${PROJECT_BINARY_DIR}/generated")
set(generated_headers)
foreach(name dtype index graph)
  set(header "${generated_root}/schema/${name}_generated.h")
  set(object_api)
  if(name STREQUAL "graph")
    set(object_api --gen-object-api)
  endif()
  add_custom_command(
    OUTPUT "${header}"
    COMMAND "${WEIGHTMAP_FLATC}" --cpp --scoped-enums ${object_api} -o "${generated_root}/schema"
            "${CMAKE_CURRENT_SOURCE_DIR}/${name}.fbs"
    DEPENDS ${name}.fbs dtype.fbs
    VERBATIM)
  list(APPEND generated_headers "${header}")
endforeach()
add_custom_target(weightmap_schema_headers DEPENDS ${generated_headers})

add_library(weightmap_schema INTERFACE)
add_dependencies(weightmap_schema weightmap_schema_headers)
target_include_directories(weightmap_schema INTERFACE "${PROJECT_SOURCE_DIR}")
target_include_directories(weightmap_schema SYSTEM INTERFACE "${generated_root}")
target_link_libraries(weightmap_schema INTERFACE weightmap_dep_flatbuffers)
