/* Writes a report as JSON. docs/reports.md describes the form. */
#pragma once

#include "cli/reports/model.h"

/* `descendants` and `growth` may be NULL. */
json_t *report_document(const struct report *report, const struct report *descendants,
                        const struct report *growth);

void document_save(FILE *file, json_t *document);
