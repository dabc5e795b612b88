# Computes the main results of Playlab's report again, from the CSV export that this file stands in.
#
#   Rscript export/results.R               prints them
#   Rscript export/results.R results.csv   also saves them
#
# It needs the package lme4, and lmerTest for the p values of response times. Each line has the topic that
# the report gives it. Use it to check the report, or as the start of your own analysis. Like the report
# without --pool, it analyses kinds of record, blocks and settings apart. Where people played in groups, the
# group is the independent unit.

script <- gsub("~+~", " ", sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)), fixed = TRUE)
folder <- if (length(script)) dirname(script) else "."  # after source(), the working directory
source(file.path(folder, "load.R"))
if (!requireNamespace("lme4", quietly = TRUE)) stop("Run install.packages(\"lme4\") first.", call. = FALSE)
lmer <- if (requireNamespace("lmerTest", quietly = TRUE)) lmerTest::lmer else lme4::lmer

wanted <- c(
  "participants", "outcomes", "dilemma_trials", "trial_gaze", "aoi_looks", "pupil_responses",
  "platformer_games", "questionnaire"
)
study <- load_playlab(folder, wanted)
people <- subset(study$participants, excluded == 0 & !status %in% c("no_show", "declined", "enrolled"))
outcomes <- subset(study$outcomes, participant %in% people$participant)
described <- subset(study$codebook, table == "outcomes" & startsWith(meaning, "The participant's level of"))
factor_levels <- setNames(strsplit(sub("^[^:]*: ", "", described$meaning), ", "), described$column)
factor_names <- setNames(sub("^The participant's level of the factor ([^:]*):.*", "\\1", described$meaning), described$column)
group_of <- with(study$dilemma_trials, setNames(group, participant)[!duplicated(participant)])

# ---- Shared steps ----

results <- NULL
place <- NULL  # the block and the kind of record that the next results belong to

add <- function(topic, estimate, p = NA, model = "") {
  results <<- rbind(results, data.frame(place, topic, estimate = unname(estimate), p = unname(p), model))
}

attempt <- function(what, steps) {
  tryCatch(steps, error = function(e) message(what, " could not be computed: ", conditionMessage(e)))
}

enter <- function(rows) place <<- data.frame(block = rows$block[1], kind = rows$kind[1])

# A table's rows for the people and the block of these outcomes.
rows_of <- function(table, own) table[table$participant %in% own$participant & table$block == own$block[1], ]

unit_of <- function(codes) if (anyNA(group_of[codes])) codes else unname(group_of[codes])

# From a row a participant to a row for each independent unit.
by_unit <- function(values) {
  values <- as.matrix(values)
  unit <- unit_of(rownames(values))
  rowsum(values, unit, na.rm = TRUE) / rowsum(1 * !is.na(values), unit)
}

means <- function(rows, value, by) by_unit(tapply(rows[[value]], list(rows$participant, by), mean, na.rm = TRUE))

against_zero <- function(topic, values) {
  attempt(topic, with(t.test(values), add(topic, estimate, p.value)))
}

paired <- function(topic, rows, value, by, levels) {
  attempt(topic, {
    wide <- means(rows, value, factor(by, levels))
    against_zero(topic, wide[, 1] - wide[, 2])
  })
}

# The protocol's factors of which these rows hold several levels. The first level is the reference.
factors_in <- function(rows) {
  found <- lapply(setNames(nm = names(factor_levels)), function(name) droplevels(factor(rows[[name]], factor_levels[[name]])))
  Filter(function(values) nlevels(values) > 1, found)
}

# ---- Mixed models ----

# The columns that take two values within some participant.
varying <- function(rows, columns) {
  Filter(function(name) any(tapply(rows[[name]], rows$participant, function(x) length(unique(na.omit(x)))) > 1), columns)
}

slopes_are_singular <- function(fit) {
  spread <- lme4::VarCorr(fit)$participant / sigma(fit)^2
  nrow(spread) > 1 && min(eigen(spread)$values) < 0.01^2
}

# Random slopes are dropped from the last, until the fit is not singular.
fit_model <- function(rows, response, terms, slopes, groups, logistic) {
  for (count in length(slopes):0) {
    text <- paste0(
      response, " ~ ", if (length(terms)) paste(terms, collapse = " + ") else "1",
      " + (", paste(c("1", head(slopes, count)), collapse = " + "), " | participant)",
      if (groups > 1) " + (1 | group)"
    )
    fit <- try(silent = TRUE, suppressMessages(suppressWarnings(
      if (logistic) {
        lme4::glmer(text, rows, binomial, lme4::glmerControl("bobyqa", tolPwrss = 1e-10))
      } else {
        lmer(as.formula(text), rows, control = lme4::lmerControl("bobyqa"))
      }
    )))
    if (!inherits(fit, "try-error") && !slopes_are_singular(fit)) return(list(fit = fit, text = text))
  }
  stop(fit, call. = FALSE)
}

trial_model <- function(name, rows, response, predictors) {
  attempt(paste("The mixed model of", tolower(name)), {
    labels <- predictors[varying(rows, names(predictors))]
    if (length(labels)) rows <- rows[complete.cases(rows[names(labels)]), ]
    groups <- length(unique(na.omit(rows$group)))
    factors <- factors_in(rows)
    # Conditions are assigned by group, so the groups are all that there is to test them on.
    group_df <- groups - 1 - sum(vapply(factors, nlevels, 0) - 1)
    if (groups > 0 && group_df < 1) factors <- list()
    rows[names(factors)] <- factors
    rows <- droplevels(rows)
    labels[names(factors)] <- paste("with", factor_names[names(factors)])
    logistic <- response == "cooperated"
    slopes <- Filter(function(column) is.numeric(rows[[column]]), names(labels))
    model <- fit_model(rows, response, names(labels), slopes, groups, logistic)
    table <- coef(summary(model$fit))
    for (column in names(labels)) {
      levels <- levels(rows[[column]])
      for (level in if (is.null(levels)) "" else levels[-1]) {
        if (!paste0(column, level) %in% rownames(table)) next
        term <- table[paste0(column, level), ]
        p <- term[startsWith(names(term), "Pr")][1]
        if (groups > 0 && column %in% names(factors)) p <- 2 * pt(-abs(term[1] / term[2]), group_df)
        topic <- paste0(name, " ", labels[column], if (level != "") paste0(" ", level, " (vs ", levels[1], ")"))
        add(topic, if (logistic) exp(term[1]) else term[1], p, model$text)
      }
    }
  })
}

# ---- The dilemma ----

C_ROW <- c("Rs", "Ss", "Rc", "Tc")
PAYOFFS <- c("Ts", "Rs", "Ps", "Ss", "Tc", "Rc", "Pc", "Sc")

dilemma <- function(own) {
  played <- rows_of(study$dilemma_trials, own)
  classes <- gsub("_", " ", played$game_class)
  played$game_class <- factor(classes, unique(classes[order(classes != "dilemma", tolower(classes))]))
  trials <- subset(played, training == 0 & excluded == 0 & timed_out == 0)
  is_dilemma <- !anyNA(played$ci)
  feedback <- played$feedback_shown[1] == 1
  predictors <- c(
    other_last = if (feedback) "after the other's C",
    if (is_dilemma) c(ci = "with the index") else c(advantage_of_c = "with C's advantage", game_class = "in the class"),
    own_last = if (feedback) "after one's own C"
  )
  trial_model("Cooperation", trials, "cooperated", predictors)
  if (any(!is.na(trials$supergame))) {
    first <- transform(subset(trials, period == 1), supergames_before = (supergame - 1) / 10)
    trial_model("First-round cooperation", first, "cooperated", c(supergames_before = "ten supergames later", predictors))
    if (is_dilemma && feedback) strategies(subset(played, !is.na(supergame)))
  }
  for (column in grep("^q_", names(Filter(function(x) is.numeric(x) && any(!is.na(x)), trials)), value = TRUE)) {
    name <- gsub("_", " ", paste0(toupper(substr(column, 3, 3)), substring(column, 4)))
    paired(paste(name, "with one's own C"), trials, column, trials$choice, c("C", "D"))
    paired(paste(name, "with the other's C"), trials, column, trials$opponent_choice, c("C", "D"))
  }
  trial_model("Log response time", subset(trials, shown_again == 0), "log(rt_ms)", predictors)
  gaze <- merge(subset(rows_of(study$trial_gaze, own), valid_share > 0), trials[c("participant", "trial")])
  for (seen in split(gaze, gaze$source)) looks(seen, trials, names(predictors))
  pupil <- merge(rows_of(study$pupil_responses, own), trials[c("participant", "trial", "choice", "opponent_choice")])
  for (rows in split(pupil, pupil$source)) {
    onset <- subset(rows, event == "onset")
    paired("Pupil after the onset, before C", onset, "change_percent", onset$choice, c("C", "D"))
    after <- subset(rows, event == "feedback")
    if (feedback) paired("Pupil after the feedback, with the other's D", after, "change_percent", after$opponent_choice, c("D", "C"))
  }
}

looks <- function(seen, trials, predictors) {
  key <- function(rows) paste(rows$participant, rows$trial)
  aois <- subset(rows_of(study$aoi_looks, seen), aoi %in% PAYOFFS)
  aois <- aois[key(aois) %in% key(seen), ]
  counts <- 4 * means(aois, "fixations", endsWith(aois$aoi, "s"))
  against_zero("Fixations on own payoffs against the other's", counts[, "TRUE"] - counts[, "FALSE"])
  last <- seen$last_payoff[match(key(trials), key(seen))]
  trials <- transform(trials, last_in_c = last %in% C_ROW)[!is.na(last), ]
  paired("Cooperation after a last look in C's row", trials, "cooperated", trials$last_in_c, c(TRUE, FALSE))
  attempt("Held-out prediction", {
    dwell <- tapply(aois$dwell_ms, list(key(aois), aois$aoi), sum)[key(trials), PAYOFFS]
    known <- trials[varying(trials, predictors)]
    known$first <- rowSums(is.na(known)) > 0
    known[is.na(known)] <- 0
    with_gaze <- data.frame(known, (dwell / pmax(rowSums(dwell), 1e-9))[, -1], last = trials$last_in_c)
    gain <- held_out_loss(trials, known) - held_out_loss(trials, with_gaze)
    against_zero("Held-out prediction with gaze", by_unit(tapply(gain, trials$participant, mean)))
  })
}

# Each round's log loss, from a model fitted to the other four fifths of everyone's rounds.
held_out_loss <- function(trials, predictors) {
  predictors <- Filter(function(values) length(unique(values)) > 1, predictors)
  rows <- data.frame(trials[c("cooperated", "participant")], predictors)
  fold <- ave(trials$trial, trials$participant, FUN = function(x) (5 * (seq_along(x) - 1)) %/% length(x))
  formula <- reformulate(c(names(predictors), "(1 | participant)"), "cooperated")
  log_odds <- numeric(nrow(rows))
  for (number in unique(fold)) {
    control <- lme4::glmerControl("bobyqa", calc.derivs = FALSE)
    fit <- suppressMessages(lme4::glmer(formula, rows[fold != number, ], binomial, control))
    log_odds[fold == number] <- predict(fit, rows[fold == number, ], allow.new.levels = TRUE)
  }
  -plogis(ifelse(rows$cooperated == 1, log_odds, -log_odds), log.p = TRUE)
}

# For each state: its move, and the next state after CC, CD, DC and DD, with one's own move first.
STRATEGIES <- list(
  ALLD = list("D", rbind(c(1, 1, 1, 1))),
  ALLC = list("C", rbind(c(1, 1, 1, 1))),
  GRIM = list(c("C", "D"), rbind(c(1, 2, 2, 2), c(2, 2, 2, 2))),
  TFT = list(c("C", "D"), rbind(c(1, 2, 1, 2), c(1, 2, 1, 2))),
  WSLS = list(c("C", "D"), rbind(c(1, 2, 2, 1), c(1, 2, 2, 1))),
  T2 = list(c("C", "D", "D"), rbind(c(1, 2, 2, 2), c(3, 3, 3, 3), c(1, 1, 1, 1)))
)

# The shares and the tremble by maximum likelihood (Dal Bo & Frechette, 2011), for each condition.
strategies <- function(played) {
  factors <- factors_in(played)
  condition <- if (length(factors)) interaction(factors, sep = ", ", lex.order = TRUE, drop = TRUE) else ""
  parts <- split(played, condition)
  for (part in seq_along(parts)) {
    rows <- parts[[part]]
    outcome <- match(paste0(ifelse(is.na(rows$choice), rows$default_choice, rows$choice), rows$opponent_choice), c("CC", "CD", "DC", "DD"))
    scored <- !is.na(rows$choice) & !is.na(outcome) & rows$excluded == 0
    if (!any(scored)) next
    deviations <- do.call(cbind, lapply(STRATEGIES, deviates, rows, outcome))
    errors <- rowsum(1 * deviations[scored, , drop = FALSE], rows$participant[scored])
    counts <- as.vector(rowsum(rep(1, sum(scored)), rows$participant[scored]))
    shares <- rep(1 / ncol(errors), ncol(errors))
    tremble <- 0.1
    for (step in 1:5000) {
      joint <- sweep((tremble / (1 - tremble))^(errors - apply(errors, 1, min)), 2, shares, "*")
      members <- joint / rowSums(joint)
      shares <- colMeans(members)
      tremble <- min(max(sum(members * errors) / sum(counts), 1e-12), 0.5)
    }
    topic <- paste0("Commonest strategy", if (length(factors)) " for ", names(parts)[part])
    add(topic, max(shares), model = names(which.max(shares)))
  }
}

deviates <- function(strategy, rows, outcome) {
  prescribed <- character(nrow(rows))
  for (row in seq_len(nrow(rows))) {
    if (rows$period[row] == 1) state <- 1
    prescribed[row] <- strategy[[1]][state]
    if (!is.na(outcome[row])) state <- strategy[[2]][state, outcome[row]]
  }
  prescribed != rows$choice
}

# ---- The other tasks ----

platformer <- function(own) {
  games <- subset(rows_of(study$platformer_games, own), !is.na(success))
  within <- anyDuplicated(games$participant) > 0
  topics <- c(success = if (within) "Success", time_s = "Finishing time", deaths = "Deaths")
  for (column in names(topics)) {
    attempt(topics[column], {
      wide <- tapply(games[[column]], list(games$participant, games$game), mean)
      # On zeros and ones, Friedman's test is Cochran's Q.
      test <- if (within) friedman.test(wide[complete.cases(wide), ]) else kruskal.test(games[[column]], games$game)
      add(paste(topics[column], "by version"), test$statistic, test$p.value)
    })
  }
}

# Cronbach's alpha of each score, whose items the codebook lists.
reliability <- function(own) {
  answers <- subset(study$questionnaire, participant %in% own$participant)
  column_of <- function(id) intersect(c(paste0(own$block[1], "_", id), id), names(answers))[1]
  for (score in sub("^Score ", "", unique(own$measure))) {
    meaning <- subset(study$codebook, table == "questionnaire" & column == column_of(score))$meaning
    items <- strsplit(sub("^Scale score: the mean of (.*); .*", "\\1", meaning), ", ")[[1]]
    attempt(paste("The reliability of", score), {
      values <- na.omit(answers[vapply(sub(" .*", "", items), column_of, "")])
      values <- sweep(as.matrix(values), 2, ifelse(endsWith(items, "(reversed)"), -1, 1), "*")
      share <- sum(apply(values, 2, var)) / var(rowSums(values))
      add(paste("Reliability of", score), length(items) / (length(items) - 1) * (1 - share))
    })
  }
}

by_measure <- function(rows) split(rows, factor(rows$measure, unique(rows$measure)))
unit_values <- function(rows) by_unit(setNames(rows$value, rows$participant))[, 1]

describe <- function(own) {
  for (rows in by_measure(own)) {
    if (rows$is_difference[1] == 1) against_zero(rows$measure[1], unit_values(rows)) else add(rows$measure[1], mean(unit_values(rows)))
  }
}

# ---- Conditions and blocks ----

# An ANOVA between units, with Type III sums of squares.
conditions <- function(rows) {
  if (!length(factors <- factors_in(rows))) return()
  value <- unit_values(rows)
  cells <- data.frame(factors)[match(names(value), unit_of(rows$participant)), , drop = FALSE]
  attempt(paste(rows$measure[1], "by condition"), {
    contrasts <- lapply(factors, function(values) "contr.sum")
    fit <- lm(reformulate(paste(names(factors), collapse = " * "), "value"), cbind(cells, value), contrasts = contrasts)
    if (df.residual(fit) == 0 || anyNA(coef(fit))) stop("a condition has too few members")
    tests <- drop1(fit, . ~ ., test = "F")[-1, ]
    effects <- sapply(strsplit(rownames(tests), ":"), function(names) paste(factor_names[names], collapse = " x "))
    add(paste(rows$measure[1], "by", effects), tests$`F value`, tests$`Pr(>F)`)
  })
}

# A repeated-measures ANOVA, with Greenhouse and Geisser's correction where Mauchly's test calls for it.
blocks <- function(rows) {
  if (length(unique(rows$block)) < 2) return()
  attempt(paste(rows$measure[1], "by block"), {
    fit <- lm(na.omit(means(rows, "value", rows$block)) ~ 1)
    test <- anova(fit, X = ~1, test = "Spherical")[1, ]
    spherical <- ncol(coef(fit)) == 2 || isTRUE(mauchly.test(fit, X = ~1)$p.value >= 0.05)
    add(paste(rows$measure[1], "by block"), test$F, if (spherical) test$`Pr(>F)` else test$`G-G Pr`)
  })
}

# ---- Everything ----

for (own in split(outcomes, outcomes$report_section)) {
  enter(own)
  describe(own)
  switch(own$task[1], dilemma = dilemma(own), platformer = platformer(own), questionnaire = reliability(own))
}
for (own in split(outcomes, outcomes$report_cohort)) {
  enter(own)
  for (rows in by_measure(own)) conditions(rows)
}
# Cohorts of one task that share a participant are the same people's blocks.
study_of <- ave(outcomes$report_cohort, outcomes$participant, outcomes$task, FUN = function(x) min(x, Inf))
for (own in split(outcomes, ave(study_of, outcomes$report_cohort, FUN = min))) {
  place <- data.frame(block = paste("blocks of", own$task[1]), kind = own$kind[1])
  for (rows in by_measure(own)) blocks(rows)
}

if (is.null(results)) stop("The export holds no results of people.", call. = FALSE)
rownames(results) <- NULL
heading <- paste0(results$block, " (", results$kind, ")")
for (row in seq_len(nrow(results))) {
  if (row == 1 || heading[row] != heading[row - 1]) cat("\n", heading[row], "\n", sep = "")
  with(results[row, ], {
    is_formula <- grepl("~", model)
    if (is_formula && model != c("", results$model)[row]) cat("  ", model, "\n", sep = "")
    shown <- if (is.na(p)) ifelse(is_formula, "", model) else if (p < 0.001) "p < .001" else sub("0.", "p = .", sprintf("%.3f", p), fixed = TRUE)
    cat(sprintf("    %-62s %9.3f  %s\n", topic, estimate, shown))
  })
}
if (length(script) && length(commandArgs(TRUE))) write.csv(results, commandArgs(TRUE)[1], row.names = FALSE, na = "")
