/* The `assessment` object stays JSON in memory, so that a field from a later release survives. */
#pragma once

#include "cli/common.h"
#include "preload/report/protocol.h"

#include <jansson.h>

/* Checks all but the sites. NULL, or what the field *key should have been. */
const char *figures_check(json_t *assessment, const char **key);

enum verdict figures_verdict(json_t *assessment);

/* `path` is like "cost.pause_ms.max". A missing field is NULL, or 0. */
json_t *figure_at(json_t *object, const char *path);
double figure(json_t *object, const char *path);

/* The generational hypothesis: most blocks die before a young generation has filled. */
enum youth { YOUTH_UNKNOWN, YOUTH_DIES, YOUTH_SURVIVES };
enum youth figures_youth(json_t *assessment);
