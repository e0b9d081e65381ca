// The whole runtime.
#pragma once

#include <weightmap/array.h>
#include <weightmap/dtype.h>
#include <weightmap/error.h>
#include <weightmap/graph.h>
#include <weightmap/model.h>
#include <weightmap/paging.h>
#include <weightmap/pool.h>
#include <weightmap/pooled_model.h>
#include <weightmap/predictor.h>
#include <weightmap/predictor_state.h>
#include <weightmap/tensor.h>
