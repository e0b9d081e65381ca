# One value for each input, in the model's order.
inputs_from_list <- function(x, ports) {
  if (is.data.frame(x)) {
    return(inputs_from_data_frame(x, ports))
  }
  given <- names(x)
  if (is.null(given) || all(given == "")) {
    return(x)
  }
  keys <- keys_among(given, ports)
  if (anyDuplicated(given) || !setequal(given, keys)) {
    stop("the model's inputs are ", toString(ports$name), ", but the list has ", toString(given), call. = FALSE)
  }
  x[keys]
}

# An input may also go by its name in the signature, or by what read.csv makes of its name.
keys_among <- function(given, ports) {
  keys <- ports$name
  for (other in list(ports$alias, make.names(ports$name))) {
    replaced <- !keys %in% given & other != "" & other %in% given & !other %in% keys
    keys[replaced] <- other[replaced]
  }
  keys
}

inputs_from_data_frame <- function(frame, ports) {
  columns <- as.list(frame)
  keys <- keys_among(names(columns), ports)
  if (length(keys) == 1) {
    takes_a_column <- isTRUE(all(ports$shape[[1]][-1] == 1)) || !is.null(dim(columns[[keys]]))
    if (!takes_a_column || length(columns) == 1) {
      return(list(frame))
    }
  }
  if (!all(keys %in% names(columns))) {
    stop("the data frame has no column for the model's inputs ", toString(setdiff(keys, names(columns))),
      "; its columns are ", toString(names(columns)),
      call. = FALSE
    )
  }
  repeated <- intersect(keys, names(columns)[duplicated(names(columns))])
  if (length(repeated) > 0) {
    stop("the data frame has more than one column named ", toString(repeated), call. = FALSE)
  }
  columns[keys]
}

# Doubles, 64-bit integers or strings, with the same dimensions.
as_input <- function(value, name, dtype) {
  refuse <- function(...) stop("input '", name, "' ", ..., call. = FALSE)
  if (is.data.frame(value)) {
    columns <- Map(as_input, value, paste0(name, "$", names(value)), dtype)
    if (length(columns) > 1 && any(vapply(columns, is.object, TRUE))) {
      refuse("would mix 64-bit integers with other columns; give it as one array")
    }
    return(if (length(columns) == 1) columns[[1]] else do.call(cbind, unname(columns)))
  }
  if (dtype == "string") as_strings(value, refuse) else as_numbers(value, refuse)
}

as_strings <- function(value, refuse) {
  if (!is.character(value) && !is.factor(value)) {
    refuse("takes strings, but gets ", class(value)[[1]])
  }
  if (anyNA(value)) {
    refuse("has NA at position ", which(is.na(value))[[1]], '; fill in missing values, as with ""')
  }
  strings <- as.character(value)
  # In the C locale, R would write each byte past ASCII as <xx>.
  if (l10n_info()[["Latin-1"]] || l10n_info()$MBCS) {
    strings <- enc2utf8(strings)
  }
  dim(strings) <- dim(value)
  strings
}

as_numbers <- function(value, refuse) {
  if (is.factor(value)) {
    refuse("takes numbers, but gets a factor; encode it as the model was trained")
  }
  if (inherits(value, "integer64")) {
    if (any(unclass(value) == 0 & 1 / unclass(value) < 0, na.rm = TRUE)) { # The bits of its NA are those of -0.
      refuse("has NA; fill in missing values")
    }
    return(value)
  }
  if (!is.numeric(value) && !is.logical(value) && !is.raw(value)) {
    refuse("takes numbers, but gets ", class(value)[[1]])
  }
  numbers <- as.double(value)
  dim(numbers) <- dim(value)
  numbers
}
