weightmap_add_tests(reader_tests weightmap::converter FOLDERS arrays hdf5)
