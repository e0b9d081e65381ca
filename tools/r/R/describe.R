shape_text <- function(shape) {
  paste0("(", toString(ifelse(is.na(shape), "?", format(shape, scientific = FALSE, trim = TRUE))), ")")
}

as_table <- function(listing) {
  data.frame(name = listing$name, dtype = listing$dtype, shape = vapply(listing$shape, shape_text, ""))
}

summary.weightmap_model <- function(object, ...) {
  handle <- handle_of(object)
  ports <- tryCatch(.Call(C_model_ports, handle), error = conditionMessage)
  listing <- weight_listing(object)
  result <- list(
    path = object$path, hash = object$hash, source_kind = .Call(C_model_metadata, handle, "source_kind"),
    inputs = if (is.list(ports)) as_table(ports$inputs), outputs = if (is.list(ports)) as_table(ports$outputs),
    no_graph_reason = if (!is.list(ports)) ports,
    weights = cbind(as_table(listing), parameters = vapply(listing$shape, prod, 0))
  )
  structure(result, class = "summary.weightmap_model")
}

overview <- function(summary) {
  port_lines <- function(side, ports) sprintf("  %s %s: %s %s", side, ports$name, ports$dtype, ports$shape)
  parameters <- format(sum(summary$weights$parameters), big.mark = ",", scientific = FALSE)
  lines <- c(
    paste("weightmap model", summary$path),
    port_lines("input", summary$inputs), port_lines("output", summary$outputs),
    sprintf("  %s", summary$no_graph_reason),
    sprintf("  %s parameters in %d tensors", parameters, nrow(summary$weights))
  )
  encodeString(lines) # A name from a file must not act on the terminal.
}

print.weightmap_model <- function(x, ...) {
  writeLines(overview(summary(x)))
  invisible(x)
}

print.summary.weightmap_model <- function(x, ...) {
  writeLines(c(overview(x), ""))
  print(x$weights, row.names = FALSE, right = FALSE)
  invisible(x)
}

print.weightmap_stream <- function(x, ...) {
  writeLines(encodeString(paste("weightmap stream of", x$model$path)))
  invisible(x)
}
