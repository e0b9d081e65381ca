weightmap_add_tests(compatibility_tests)

set(released "${PROJECT_SOURCE_DIR}/tests/fixtures/format1/schema")

function(weightmap_add_conform_test name file folder)
  add_test(NAME ${name} COMMAND "${WEIGHTMAP_FLATC}" --conform "${released}/${file}" "${folder}/${file}")
endfunction()

# Shows that the check can fail: the released schema, with one edit, must be rejected for the given reason.
function(weightmap_add_nonconforming_test name file old new reason)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}")
  file(COPY "${released}/" DESTINATION "${folder}" NO_SOURCE_PERMISSIONS)
  file(READ "${released}/${file}" text)
  string(REPLACE "${old}" "${new}" text "${text}")
  file(WRITE "${folder}/${file}" "${text}")
  weightmap_add_conform_test(schema_rejects_${name} ${file} "${folder}")
  set_tests_properties(schema_rejects_${name} PROPERTIES PASS_REGULAR_EXPRESSION "${reason}")
endfunction()

foreach(name dtype index graph)
  weightmap_add_conform_test(schema_conforms_${name} ${name}.fbs "${PROJECT_SOURCE_DIR}/schema")
endforeach()
weightmap_add_nonconforming_test(renumbered_dtype dtype.fbs "f16, bf16" "bf16, f16" "values differ")
weightmap_add_nonconforming_test(narrowed_field index.fbs "shape_start: uint" "shape_start: ushort" "types differ")
weightmap_add_nonconforming_test(moved_operation graph.fbs "Dense, MatMul" "MatMul, Dense" "values differ")
weightmap_add_nonconforming_test(changed_default graph.fbs "groups: int = 1" "groups: int = 2" "defaults differ")
