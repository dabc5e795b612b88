# Writes expected_more.json. Run it in this folder, with lmerTest, afex, psych and jsonlite installed.
suppressMessages({library(lmerTest); library(afex); library(jsonlite)})

trials <- read.csv("pd_trials.csv")
models <- list(
  "log_rt ~ factor(ci) * condition + (1 | participant)" = lmer,
  "exp(log_rt) ~ 0 + condition + scale(ci):condition + (1 | participant)" = lmer,
  "log_rt ~ log(ci) + I(ci^2) + (1 | participant) + (1 | participant:ci)" = lmer,
  "cooperated ~ factor(ci) + (1 | participant)" = function(f, d) glmer(f, d, binomial),
  "log_rt ~ ci + condition" = lm
)
coefficients <- Map(function(formula, fit) {
  rows <- coef(summary(fit(as.formula(formula), trials)))
  apply(rows, 1, function(row) list(estimate = row[[1]], se = row[[2]], p = row[[length(row)]]), simplify = FALSE)
}, names(models), models)

cells <- read.csv("pd_factorial.csv")
effects <- function(...) {
  fit <- suppressMessages(aov_ez("participant", "cooperation", cells, fun_aggregate = mean, ...))
  rows <- anova(fit, correction = "GG")
  apply(rows, 1, function(row) list(df = row[[1]], df_error = row[[2]], F = row[[4]], p = row[[6]]), simplify = FALSE)
}
items <- xtabs(cooperation ~ participant + interaction(block, ci), cells)
alpha <- psych::alpha(as.data.frame.matrix(items), warnings = FALSE)

write_json(list(
  models = coefficients,
  greenhouse_geisser = effects(between = c("framing", "feedback"), within = c("block", "ci")),
  between_alone = effects(between = c("framing", "feedback")),
  alpha = c(alpha$total$raw_alpha, alpha$feldt$lower.ci[[1]], alpha$feldt$upper.ci[[1]])
), "expected_more.json", auto_unbox = TRUE, digits = 10, pretty = TRUE)
