# Part of the checklist for one of the other kinds of model, as figures only.
# Needs the packages data.table, fixest, lme4, survival and ordinal.
# usage: Rscript benchmarks/baseline_kinds.R DATA.csv absorbed|mixed|cox|negbin|ordinal
arguments <- commandArgs(trailingOnly = TRUE)
rows <- data.table::fread(arguments[1], data.table = FALSE)
every_input <- names(rows)[startsWith(names(rows), "x")]

fitters <- list(
  absorbed = function(inputs, part) {
    fixest::feols(reformulate(inputs, "y"), part, fixef = c("unit", "year"), cluster = "unit", nthreads = 0)
  },
  mixed = function(inputs, part) lme4::lmer(reformulate(c(inputs, "(1 | unit)"), "y"), part),
  cox = function(inputs, part) survival::coxph(reformulate(inputs, quote(survival::Surv(days, y))), part),
  negbin = function(inputs, part) fixest::fenegbin(reformulate(inputs, "y"), part, nthreads = 0),
  ordinal = function(inputs, part) ordinal::clm(reformulate(inputs, quote(ordered(y))), data = part)
)
fitter <- fitters[[arguments[2]]]
estimates <- function(inputs, part) {
  model <- fitter(inputs, part)
  (if (inherits(model, "merMod")) lme4::fixef(model) else coef(model))[inputs]
}
covariance <- as.matrix(vcov(fitter(every_input, rows)))[every_input, every_input]
tenth <- cut(seq_len(nrow(rows)), 10, labels = FALSE)

results <- list(
  vif = diag(covariance) * diag(solve(covariance)),
  alone = vapply(every_input, estimates, numeric(1), part = rows),
  one_tenth_out = sapply(1:10, function(k) estimates(every_input, rows[tenth != k, ]))
)
cat("highest VIF", max(results$vif), "\n")
