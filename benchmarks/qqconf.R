# Prints the least time, and the p-value, of qqconf for HC* = value: Rscript qqconf.R n value rounds
arguments <- as.numeric(commandArgs(trailingOnly = TRUE))
n <- arguments[1]
spread <- arguments[2]^2 / n
share <- seq_len(n) / n
lower <- 2 * share^2 / (2 * share + spread + sqrt(spread * (spread + 4 * share * (1 - share))))
invisible(loadNamespace("qqconf"))
least <- Inf
for (round in seq_len(arguments[3])) {
  start <- Sys.time()
  p <- qqconf::get_level_from_bounds_two_sided(lower, 1 - rev(lower))
  least <- min(least, as.numeric(Sys.time() - start, units = "secs"))
}
cat(sprintf("%.6g %.15g\n", least, p))
