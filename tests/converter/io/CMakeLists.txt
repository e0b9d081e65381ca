weightmap_add_tests(io_tests weightmap::exchange FOLDERS json ../export)
