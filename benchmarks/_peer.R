# As _peer.py, for R's forecast.
suppressMessages(library(forecast))
arguments <- commandArgs(trailingOnly = TRUE)
season <- as.integer(arguments[3])
horizon <- as.integer(arguments[4])
series <- lapply(strsplit(readLines("stdin"), ";"), function(parts) {
  lapply(strsplit(parts, " "), as.numeric)
})
run <- function(parts) {
  y <- ts(parts[[1]], frequency = season)
  if (length(parts) > 1) {
    past <- seq_along(y)
    return(forecast(auto.arima(y, xreg = parts[[2]][past]), xreg = parts[[2]][-past]))
  }
  switch(arguments[2],
    thetaf = thetaf(y, h = horizon),
    Arima = forecast(Arima(y, c(0, 1, 1), c(0, 1, 1)), h = horizon),
    forecast(get(arguments[2])(y), h = horizon)
  )
}
invisible(run(list(head(series[[1]][[1]], max(2 * season + 4, 14)))))
spent <- system.time(forecasts <- lapply(series, run))
cat(spent[["user.self"]] + spent[["sys.self"]], "\n")
for (f in forecasts) {
  rows <- list(f$mean, f$lower[, 1], f$upper[, 1], f$lower[, 2], f$upper[, 2])
  cat("[[", paste(sapply(rows, paste, collapse = ","), collapse = "],["), "]]\n")
}
