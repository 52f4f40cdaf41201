# Makes the files in this folder, other than the dictionary, from simulated loans. Run it here: Rscript make.R
set.seed(31)

# Two bureaus score nearly the same history. `strain` raises the share of credit that applicants have used.
loans <- function(n, strain, per_enquiry) {
  history <- rnorm(n)
  table <- data.frame(
    bureau_a = round(680 + 60 * history + rnorm(n, sd = 7)),
    bureau_b = round(680 + 60 * history + rnorm(n, sd = 7)),
    utilisation = round(100 * plogis(strain - 0.3 * history + rnorm(n))),
    enquiries = rpois(n, 2),
    income = round(rlnorm(n, 10.6, 0.45), -2),
    housing = sample(c("mortgage", "owner", "renter"), n, TRUE, c(0.4, 0.2, 0.4))
  )
  risk <- with(table, -2.6 - 0.8 * history + 0.018 * utilisation + per_enquiry * (enquiries - 2) -
    0.9 * log(income / 40000) + 0.7 * (housing == "renter"))
  cbind(defaulted = rbinom(n, 1, plogis(risk)), table)
}

development <- loans(1000, strain = -0.4, per_enquiry = 0.35)
# A year later, applicants use more of their credit, and enquiries no longer say anything.
recent <- loans(800, strain = 0.4, per_enquiry = 0)
write.csv(development, "development.csv", row.names = FALSE, quote = FALSE)
write.csv(recent, "recent.csv", row.names = FALSE, quote = FALSE)

fit <- glm(defaulted ~ bureau_a + bureau_b + utilisation + enquiries + log(income) + housing,
  family = binomial, data = development
)
saveRDS(fit, "model.rds", compress = "xz")
capture.output(summary(fit), file = "summary.txt")
