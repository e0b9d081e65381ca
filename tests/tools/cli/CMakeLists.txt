weightmap_add_tests(cli_tests weightmap_cli_bench weightmap_dep_rapidjson
                    FOLDERS common converter weightmap weightmap/bench weightmap/commands weightmap/predict)
add_dependencies(cli_tests weightmap_cli weightmap-convert)
