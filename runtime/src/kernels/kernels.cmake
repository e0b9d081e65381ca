weightmap_find_headers(highway hwy/highway.h libhwy-dev)
