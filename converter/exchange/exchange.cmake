# The part of the converter that needs no HDF5.
