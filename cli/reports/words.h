/* The small pieces that reports for people are made of. All that these return is printable. */
#pragma once

#include "cli/reports/model.h"

struct text_style {
    FILE *out;
    bool color;
    size_t top; /* 0 shows all sites */
};

#define BOLD "1"
#define FAINT "2"
#define RED "1;31"
#define GREEN "1;32"
#define YELLOW "1;33"
#define CYAN "36"

const char *paint(struct text_style style, const char *color, const char *text);

/* "1 block", "2 processes" */
const char *counted(int64_t count, const char *noun);

/* Exact: "1572864 bytes (1.5 MiB)". */
const char *bytes_text(int64_t bytes);
const char *amount_text(struct amount amount);

/* Rounded: "1.5 MiB", "37%". */
const char *size_text(double bytes);
const char *share_text(double part, double whole);

/* "shop (pid 42)" */
const char *process_text(const struct process *process);
