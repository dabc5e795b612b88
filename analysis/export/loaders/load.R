# Reads a Playlab export with the types in its codebook, so that the code 007 and the answer NA stay text.
#
#   source("export/load.R")
#   study <- load_playlab("export")
#   study$dilemma_trials
#
# Each column has its meaning in attr(column, "label"). To skip large tables, name those that you want:
# load_playlab("export", c("participants", "wide")).

load_playlab <- function(folder = ".", tables = NULL) {
  read_file <- function(name, columns, classes) {
    rows <- utils::read.csv(
      file.path(folder, paste0(name, ".csv")),
      header = FALSE, skip = 1, col.names = columns, colClasses = classes,
      na.strings = "", encoding = "UTF-8", check.names = FALSE, blank.lines.skip = FALSE
    )
    # An apostrophe was put before any text that a spreadsheet would run as a formula.
    for (text in which(classes == "character")) {
      marked <- which(startsWith(rows[[text]], "'"))
      rows[[text]][marked] <- substring(rows[[text]][marked], 2)
    }
    rows
  }

  fields <- c("table", "column", "type", "unit", "meaning", "values", "rows")
  codebook <- read_file("codebook", fields, rep("character", length(fields)))
  study <- list(codebook = codebook)
  for (name in if (is.null(tables)) unique(codebook$table) else tables) {
    described <- codebook[codebook$table == name, ]
    if (nrow(described) == 0) stop("The export has no table called ", name)
    rows <- read_file(name, described$column, ifelse(described$type == "text", "character", "numeric"))
    for (place in seq_along(rows)) attr(rows[[place]], "label") <- described$meaning[place]
    study[[name]] <- rows
  }
  study
}
