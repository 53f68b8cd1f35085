# Forecast each line of standard input with R's forecast. Prints the CPU seconds, then the forecasts.
suppressMessages(library(forecast))
arguments <- commandArgs(trailingOnly = TRUE)
horizon <- as.integer(arguments[3])
series <- lapply(strsplit(readLines("stdin"), " "), function(words) {
  ts(as.numeric(words), frequency = as.integer(arguments[2]))
})
run <- function(y) {
  if (arguments[1] == "thetaf") thetaf(y, h = horizon) else forecast(get(arguments[1])(y), h = horizon)
}
invisible(run(ts(head(series[[1]], 14))))
spent <- system.time(forecasts <- lapply(series, run))
cat(spent[["user.self"]] + spent[["sys.self"]], "\n")
for (f in forecasts) {
  rows <- list(f$mean, f$lower[, 1], f$upper[, 1], f$lower[, 2], f$upper[, 2])
  cat("[[", paste(sapply(rows, paste, collapse = ","), collapse = "],["), "]]\n")
}
