predict.weightmap_model <- function(object, x, batch_size = NULL, verbose = NULL, ..., newdata) {
  if (...length() > 0) {
    stop("unused arguments: ", toString(names(list(...))), call. = FALSE)
  }
  handle <- handle_of(object)
  model <- unclass(object)
  session <- model$session
  settings <- c(model$threads, whole_number(batch_size, "batch_size"), model$max_scratch_bytes, 0)
  if (!.Call(C_is_open, session$predictor) || !identical(settings, session$settings)) {
    session$predictor <- .Call(C_new_predictor, handle, settings)
    session$settings <- settings
  }
  if (missing(x)) {
    if (missing(newdata)) {
      stop("give the examples to predict as x", call. = FALSE)
    }
    x <- newdata
  }
  # The usual input needs no look at the model's ports. This gives NULL for any other.
  y <- .Call(C_run_on_array, session$predictor, x)
  if (is.null(y)) run(session$predictor, .Call(C_model_ports, handle)$inputs, x, afresh = TRUE) else y
}

run <- function(predictor, ports, x, afresh) {
  inputs <- if (is.list(x)) inputs_from_list(x, ports) else list(x)
  if (length(inputs) != length(ports$name)) {
    stop("the model's inputs are ", toString(ports$name), ", but it gets ", length(inputs), call. = FALSE)
  }
  shapes <- inputs
  for (i in seq_along(inputs)) {
    value <- inputs[[i]]
    if (!is.double(value) || is.object(value) || ports$dtype[[i]] == "string") {
      inputs[[i]] <- value <- as_input(value, ports$name[[i]], ports$dtype[[i]])
    }
    shapes[[i]] <- shape_for(value, ports$shape[[i]], ports$name[[i]])
  }
  names(inputs) <- ports$name
  .Call(C_run_predictor, predictor, inputs, shapes, afresh)
}

# As Keras does, this adds or drops a last axis of length 1 where the input needs that.
shape_for <- function(value, wanted, name) {
  shape <- as.double(if (is.null(dim(value))) length(value) else dim(value))
  rank <- length(wanted)
  if (length(shape) == rank + 1 && shape[[rank + 1]] == 1) {
    return(shape[-(rank + 1)])
  }
  if (length(shape) != rank - 1) {
    return(shape)
  }
  fits <- function(lengths) all(lengths == wanted[-1], na.rm = TRUE)
  if (identical(wanted[[rank]], 1) && fits(c(shape, 1)[-1])) {
    return(c(shape, 1))
  }
  if (fits(shape)) {
    stop("input '", name, "' lacks the first dimension, which runs over the examples; for one example, give ",
      "array(x, c(", toString(c(1, shape)), "))",
      call. = FALSE
    )
  }
  shape
}

weightmap_stream <- function(model, streaming = TRUE) {
  handle <- handle_of(model)
  settings <- c(model$threads, NA, model$max_scratch_bytes, isTRUE(streaming))
  stream <- list(
    model = model, predictor = .Call(C_new_predictor, handle, settings), inputs = .Call(C_model_ports, handle)$inputs
  )
  structure(stream, class = "weightmap_stream")
}

predict.weightmap_stream <- function(object, x, ...) {
  run(object$predictor, object$inputs, x, afresh = FALSE)
}

weightmap_reset <- function(stream) {
  if (!inherits(stream, "weightmap_stream")) {
    stop("expected a stream from weightmap_stream", call. = FALSE)
  }
  .Call(C_reset_predictor, stream$predictor)
  invisible(stream)
}
