#include "cli/assessment/figures.h"

/* The size at which the young generation starts. */
#define YOUNG_BYTES (4 * MIB)
#define MOST_YOUNG_SURVIVORS 0.25
/* Every figure fits an int64_t. */
#define FIGURE_LIMIT 0x1p62

#define AS_TEXT(...) #__VA_ARGS__

/* Each value shows a type, a list's one item that of all its items, and "*" that of all fields. */
// clang-format off
static const char shape_text[] = AS_TEXT({
    "reasons": [""], "unconfirmed_bytes": 0, "retained_bytes": 0,
    "evidence": {"collections": 0, "allocated_bytes": 0, "allocated_blocks": 0, "freed_bytes": 0,
                 "freed_blocks": 0, "checked_bytes": 0, "checked_blocks": 0, "pool_bytes": 0,
                 "sheltered_blocks": 0},
    "cost": {"run_ms": 0, "explicit_peak_bytes": 0, "pause_ms": {"*": 0},
             "promptness_ms": {"*": 0}, "projected": {"*": 0}},
    "survival": [{"age_bytes": 0, "share": 0}],
    "mobility": {"survivor_bytes": 0, "movable_bytes": 0, "pinned_bytes": {"*": 0}},
    "cycles": {"garbage_bytes": 0, "cyclic_bytes": 0},
    "recommendation": {"command": "", "reasons": [""]},
    "comparison": {
        "glibc": {"seconds": 0, "peak_memory_bytes": 0, "status": 0, "signal": 0,
                  "timed_out": true},
        "ignore": {"seconds": 0, "peak_memory_bytes": 0, "status": 0, "signal": 0,
                   "timed_out": true, "gc_time_percent": 0, "peak_heap_bytes": 0},
        "output_matched": true, "status_matched": true}
});
// clang-format on

static const char *check_type(json_t *value, json_t *shape)
{
    double number = json_number_value(value);
    if (json_is_number(shape))
        return json_is_number(value) && number >= 0 && number < FIGURE_LIMIT ? NULL
                                                                             : "a number in range";
    if (json_is_boolean(shape))
        return json_is_boolean(value) ? NULL : "true or false";
    if (value && json_typeof(value) == json_typeof(shape))
        return NULL;
    return json_is_string(shape) ? "a string" : json_is_array(shape) ? "a list" : "an object";
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than the shape
static const char *check_shape(json_t *value, json_t *shape, const char **key)
{
    const char *expected = check_type(value, shape);
    const char *own_key = *key;
    for (size_t index = 0; !expected && index < json_array_size(value); index++) {
        *key = own_key;
        expected = check_shape(json_array_get(value, index), json_array_get(shape, 0), key);
        if (expected && *key == own_key)
            return formatted("a list in which each item is %s", expected);
    }
    const char *name = NULL;
    json_t *field = NULL;
    json_object_foreach(value, name, field) {
        json_t *inner = json_object_get(shape, name) ?: json_object_get(shape, "*");
        if (!expected && inner && !json_is_null(field)) {
            *key = name;
            expected = check_shape(field, inner, key);
        }
    }
    return expected;
}

const char *figures_check(json_t *assessment, const char **key)
{
    static json_t *shape;
    shape = shape ?: must_have(json_loads(shape_text, 0, NULL));
    *key = "verdict";
    if (figures_verdict(assessment) == VERDICT_COUNT)
        return "safe, unsafe or inconclusive";
    return check_shape(assessment, shape, key);
}

enum verdict figures_verdict(json_t *assessment)
{
    const char *name = json_string_value(json_object_get(assessment, "verdict"));
    enum verdict verdict = VERDICT_SAFE;
    while (verdict < VERDICT_COUNT && compare_strings(name, verdict_names[verdict]) != 0)
        verdict++;
    return verdict;
}

json_t *figure_at(json_t *object, const char *path)
{
    for (const char *dot; (dot = strchr(path, '.')); path = dot + 1)
        object = json_object_getn(object, path, (size_t)(dot - path));
    return json_object_get(object, path);
}

double figure(json_t *object, const char *path)
{
    return json_number_value(figure_at(object, path));
}

/* Survival only falls with age, so a low share at any earlier age settles it. */
enum youth figures_youth(json_t *assessment)
{
    json_t *survival = json_object_get(assessment, "survival");
    for (size_t index = 0; index < json_array_size(survival); index++) {
        json_t *point = json_array_get(survival, index);
        if (figure(point, "share") <= MOST_YOUNG_SURVIVORS)
            return YOUTH_DIES;
        if (figure(point, "age_bytes") >= YOUNG_BYTES)
            return YOUTH_SURVIVES;
    }
    return YOUTH_UNKNOWN;
}
