# Simulates data.csv and prints models of it as R users do. Run it in this folder: Rscript make.R
# The printouts here are from R 4.5.3. Each starts with the formula that audits the same model.
suppressMessages({library(broom); library(fixest); library(lmtest); library(sandwich)})
set.seed(7)
n <- 72
pick <- function(...) sample(rep(c(...), length.out = n))
normal <- function() round(rnorm(n), 2)
d <- data.frame(
  x = normal(), z = normal(), region = pick("East", "North West", "South"), g = pick(1, 2, 3),
  cylinders = pick(4, 6, 8), flag = pick(TRUE, FALSE), size = pick("low", "mid", "high"),
  grade = pick("bronze", "silver", "gold", "platinum"), slot = pick("day:early", "day:late"),
  `cost/unit` = round(runif(n, 1, 9), 1), `2nd visit` = pick(0, 1),
  household_disposable_income_per_head_in_the_last_year = round(rlnorm(n, 10)), check.names = FALSE
)
d$east <- 1 * (d$region == "East")
d$west <- 1 * (d$region == "North West")
d$south <- 1 * (d$region == "South")
d$total <- d$x + d$z
rank <- match(d$grade, c("bronze", "silver", "gold", "platinum"))
d$y <- round(2 + d$x - d$z + d$south + d$g / 2 + (d$size == "high") + rank^2 / 5 + normal() * exp(d$x), 2)
d$event <- rbinom(n, 1, plogis(d$x + d$south))
d$count <- rpois(n, exp(1 + d$x / 2 + normal()))
write.csv(d, "data.csv", row.names = FALSE, quote = FALSE)
d <- read.csv("data.csv")

save <- function(name, formula, value, prefix = "") {
  writeLines(trimws(c(formula, paste0(prefix, capture.output(print(value)))), "right"), paste0(name, ".txt"))
}
fitted <- function(name, formula, show = summary, ...) save(name, formula, show(lm(formula, d)), ...)

long <- "y ~ x * region + household_disposable_income_per_head_in_the_last_year"
fitted("knitr", "y ~ x + region", prefix = "## ")
fitted("reprex", "y ~ x + region", coef, prefix = "#> ")
fitted("print", "y ~ x * region + z + g", identity)
fitted("tidy", long, tidy)
fitted("tidy-quoted", 'y ~ x + I(region == "East")', tidy)
fitted("tidy-data-frame", "y ~ x + region", function(m) as.data.frame(tidy(m)))
fitted("polynomials", "y ~ poly(x, 2) * flag + poly(z, 2, raw = TRUE) + poly(g, degree = 1)")
fitted("comparisons", "y ~ I(z > 0) * x + scale(g):slot + I(x^2) + I(z / 10)")
fitted("factors", 'y ~ factor(g) + as.factor(cylinders) + relevel(factor(region), ref = "South") * x')
fitted("no-intercept", "y ~ 0 + region + x:region")
fitted("aliased", "y ~ x + z + total + east + west + south")
fitted("aliased-left-out", "y ~ x + z + total + east + west + south", function(m) coef(summary(m)))
save("aliased-in-another-order", "y ~ x + z + total", summary(lm(y ~ total + z + x, d)))
save("rewritten-names", "y ~ log(`cost/unit`) + `cost/unit` * `2nd visit`",
     summary(lm(y ~ log(cost.unit) + cost.unit * X2nd.visit, d)))
save("nested", "y ~ region / size", coef(lm(y ~ region / size, d, contrasts = list(size = "contr.SAS"))))
save("ordered", "y ~ x * size + factor(g)",
     summary(lm(y ~ x * size + ordered(g), within(d, size <- ordered(size, c("low", "mid", "high"))))))
save("ordered-by-the-author", "y ~ x + grade",
     summary(lm(y ~ x + grade, within(d, grade <- ordered(grade, c("bronze", "silver", "gold", "platinum"))))))
for (kind in c("sum", "helmert")) {
  options(contrasts = c(paste0("contr.", kind), "contr.poly"))
  fitted(kind, "y ~ x * region + factor(g) + factor(cylinders) + flag")
}
options(contrasts = c("contr.treatment", "contr.poly"))

fixed <- feols(y ~ x * i(region, ref = "South") + z^2 + i(g), d)
save("fixest", "y ~ x * region + I(z^2) + factor(g)", fixed)
save("etable", "y ~ x * region + I(z^2) + factor(g)", etable(fixed))
fitted("robust", "y ~ x + z", function(m) coeftest(m, vcovHC))

logit <- glm(event ~ x + region, binomial, d)
save("logit", "event ~ x + region", summary(logit))
save("logit-odds-ratios", "event ~ x + region", exp(cbind(OR = coef(logit), confint.default(logit))))
save("logit-exponentiated", "event ~ x + region", tidy(logit, exponentiate = TRUE))
save("quasipoisson", "count ~ x + z", summary(glm(count ~ x + z, quasipoisson, d)))

options(width = 66)
fitted("wrapped", long)
options(width = 52)
fitted("tidy-truncated", long, tidy)
