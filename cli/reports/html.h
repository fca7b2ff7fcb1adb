#pragma once

#include <jansson.h>
#include <stdio.h>

/* Writes a report, in the form that --json saves, as one web page. `document` is left as it is. */
void html_save(FILE *file, json_t *document);
