# Part of the checklist in R, as figures only. Needs the packages car and data.table.
# usage: Rscript benchmarks/baseline.R DATA.csv gaussian|binomial
arguments <- commandArgs(trailingOnly = TRUE)
rows <- data.table::fread(arguments[1], data.table = FALSE)
linear <- arguments[2] == "gaussian"

model <- if (linear) lm(y ~ ., rows) else glm(y ~ ., family = binomial, data = rows)
design <- model.matrix(model)
slopes <- function(columns, keep = TRUE) {
  x <- design[keep, columns, drop = FALSE]
  coef(if (linear) lm.fit(x, rows$y[keep]) else glm.fit(x, rows$y[keep], family = binomial()))
}
tenth <- cut(seq_len(nrow(rows)), 10, labels = FALSE)

results <- list(
  table = coef(summary(model)),
  correlation = cor(design[, -1]),
  vif = car::vif(model),
  alone = vapply(seq_len(ncol(design))[-1], function(k) slopes(c(1, k))[2], numeric(1)),
  one_row_out = apply(dfbeta(model), 2, range),
  one_tenth_out = sapply(1:10, function(k) slopes(TRUE, tenth != k))
)
cat("highest VIF", max(results$vif), "\n")
