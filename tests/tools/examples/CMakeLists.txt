pkg_check_modules(sndfile QUIET IMPORTED_TARGET sndfile)
weightmap_require(sndfile_FOUND "libsndfile for the DeepSpeech example" libsndfile1-dev)

set(example "${PROJECT_SOURCE_DIR}/docs/examples/deepspeech")
add_library(deepspeech_example STATIC "${example}/greedy_decoder.cpp" "${example}/speech_stream.cpp")
target_include_directories(deepspeech_example PUBLIC "${example}")
target_link_libraries(deepspeech_example PUBLIC weightmap::runtime PkgConfig::sndfile)
add_executable(transcribe "${example}/transcribe.cpp")
target_link_libraries(transcribe PRIVATE deepspeech_example)

weightmap_add_tests(example_tests deepspeech_example)
add_dependencies(example_tests transcribe weightmap_cli weightmap-convert)
