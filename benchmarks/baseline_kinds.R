# Part of the checklist for one of the other kinds of model, as figures only.
# Needs the packages data.table, fixest, lme4, survival, ordinal, survey and glmmTMB.
# usage: Rscript benchmarks/baseline_kinds.R DATA.csv absorbed|mixed|cox|negbin|ordinal|survey|iv|glmm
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
  ordinal = function(inputs, part) ordinal::clm(reformulate(inputs, quote(ordered(y))), data = part),
  survey = function(inputs, part) {
    design <- survey::svydesign(ids = ~psu, strata = ~stratum, weights = ~weight, data = part)
    survey::svyglm(reformulate(inputs, "y"), design)
  },
  iv = function(inputs, part) {
    fixest::feols(as.formula(paste("y ~", paste(inputs, collapse = "+"), "| dose ~ z")), part, nthreads = 0)
  },
  glmm = function(inputs, part) glmmTMB::glmmTMB(reformulate(c(inputs, "(1 | unit)"), "y"), part, binomial)
)
fitter <- fitters[[arguments[2]]]
fixed_part <- function(x) if (is.list(x)) x$cond else x
estimates <- function(inputs, part) {
  model <- fitter(inputs, part)
  fixed_part(if (inherits(model, c("merMod", "glmmTMB"))) lme4::fixef(model) else coef(model))[inputs]
}
covariance <- as.matrix(fixed_part(vcov(fitter(every_input, rows))))[every_input, every_input]
tenth <- cut(seq_len(nrow(rows)), 10, labels = FALSE)

results <- list(
  vif = diag(covariance) * diag(solve(covariance)),
  alone = vapply(every_input, estimates, numeric(1), part = rows),
  one_tenth_out = sapply(1:10, function(k) estimates(every_input, rows[tenth != k, ]))
)
cat("highest VIF", max(results$vif), "\n")
